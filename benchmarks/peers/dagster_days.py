"""The days in stock Dagster: a run for each partition, one on each core, with no daemon and no process for the step."""

import csv
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

if __name__ == "__main__":
    url, *days = sys.argv[1:]
    Path("dagster.yaml").write_text("telemetry: {enabled: false}\n")
    os.environ |= {"DAGSTER_HOME": str(Path.cwd()), "DAYS_URL": url}
    dagster = Path(sys.executable).with_name("dagster")

    def materialize(day):
        subprocess.run([dagster, "asset", "materialize", "-f", __file__, "--select", "day", "--partition", day])

    # Two first runs at once would both try to set up the instance.
    subprocess.run([dagster, "instance", "info"], check=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        list(threads.map(materialize, days))
else:
    import dagster as dg

    @dg.asset(partitions_def=dg.DailyPartitionsDefinition("2010-01-01", "2021-01-01"))
    def day(context):
        records = json.load(urlopen(f"{os.environ['DAYS_URL']}/{context.partition_key}.json"))
        with Path(f"{context.partition_key}.csv").open("w") as file:
            writer = csv.DictWriter(file, records[0])
            writer.writeheader()
            writer.writerows(records)

    defs = dg.Definitions(assets=[day], executor=dg.in_process_executor)
