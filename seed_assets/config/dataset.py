"""A dataset: one file in `config/datasets/`, the `target_dataset` of some sources, or both."""

from typing import Annotated, Literal

from pydantic import AfterValidator
from pydantic.json_schema import SkipJsonSchema

from seed_assets.config.publishing import Export, Publish, Subscriber
from seed_assets.config.values import Count, Model, Name, Names, OneOrMore, Some, Text, Timezone, about

_SCHEMAS = ("sources", "summaries", "raw", "quality")
WORKED_OUT = ("inputs", "source_inputs", "dataset_inputs")


def _not_a_schema(name: str) -> str:
    if name.lower() in _SCHEMAS:
        raise ValueError(f'"{name}" is taken: {", ".join(_SCHEMAS)} are schemas of the warehouse')
    return name


DatasetName = Annotated[Name, AfterValidator(_not_a_schema)]


class Join(Model):
    sources: Names = about("The sources or datasets to join, two or more.")
    key: Annotated[Names, Some] = about("The fields to join on; an input may have only some of them.")
    how: Literal["inner", "left", "outer"] = about("Keeps the keys of all inputs, of the first, or of any.", "outer")


class Impute(Model):
    numeric: Literal["mean", "median", "linear"] = about("How a missing number is filled from its group.", "median")
    max_gap: Count = about("With `time`, the longest run of missing numbers that is filled.", 3)
    fields: Names = about("The fields to fill; by default all but the key.", ())


class Dataset(Model):
    name: DatasetName = about("The name of its table and asset; by default the file's stem.")
    description: str = about("What it holds.", "")
    tags: OneOrMore[str] = about("Words to find it by.", ())
    use_cases: OneOrMore[str] = about("What it is good for.", ())
    timezone: Timezone = about("The zone in which its SQL reads times; by default that of the settings.", "UTC")
    join: Join | None = about("Makes it by joining sources or datasets.", None)
    sql: Text | None = about("Makes it by one SELECT over the sound rows of sources or datasets.", None)
    key: Names = about("The fields that identify a row; by default the key of the join or of the stacked sources.", ())
    time: Text | None = about("The field that orders each group's rows, for gaps and linear imputation.", None)
    group_by: Names = about("The fields that split rows into groups, for imputation and the summary.", ())
    impute: Impute | None = about("Fills missing values, and marks each in `<field>_imputed`.", None)
    checks: OneOrMore[Text] = about("SQL conditions; a row for which one is false is suspect.", ())
    publish: Publish | None = about("Packages each change as a version; `{}` takes the defaults.", None)
    subscribers: OneOrMore[Subscriber] = about("Who is told of each version, or sent its new rows.", ())
    export: OneOrMore[Export] = about("Databases and files that are kept equal to it.", ())

    inputs: SkipJsonSchema[tuple[str, ...]] = about("What is stacked, joined or read by the SQL, in order.", ())
    source_inputs: SkipJsonSchema[tuple[str, ...]] = about("The inputs that are sources.", ())
    dataset_inputs: SkipJsonSchema[tuple[str, ...]] = about("The inputs that are datasets.", ())

    @property
    def recipe(self) -> str:
        """All that decides what is built, and nothing of where it goes afterwards."""
        return self.model_dump_json(exclude={"publish", "subscribers", "export"})
