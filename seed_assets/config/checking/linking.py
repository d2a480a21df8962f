"""What config files say of each other: who reads whom, in which order, and what must be left out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Generic, Literal, TypeVar

from seed_assets.config.checking.request_mistakes import placeholders_in
from seed_assets.config.dataset import Dataset
from seed_assets.config.document import Document
from seed_assets.config.mistakes import Mistake, Where, suggestion, unknown_fields
from seed_assets.config.partition import ValuesFrom
from seed_assets.config.queries import SqlError, SqlReader
from seed_assets.config.source import Source

M = TypeVar("M")
Node = tuple[Literal["source", "dataset"], str]


@dataclass(frozen=True)
class Entry(Generic[M]):
    document: Document
    model: M | None  # None for a file with mistakes, whose name still counts as taken
    target_dataset: str | None = None


def link(
    sources: Mapping[str, Entry[Source]], datasets: Mapping[str, Entry[Dataset]], sql: SqlReader
) -> tuple[dict[str, Source], dict[str, Dataset]]:
    """The sound ones, each after what it reads. Mistakes are added to their documents."""
    return _Links(sources, datasets, sql).resolve()


class _Links:
    def __init__(
        self, sources: Mapping[str, Entry[Source]], datasets: Mapping[str, Entry[Dataset]], sql: SqlReader
    ) -> None:
        self.sources, self.datasets, self.sql = sources, datasets, sql
        self.spellings = {
            "source": {id.lower(): id for id in sources},
            "dataset": {name.lower(): name for name in datasets},
        }
        self.stacks: dict[str, list[str]] = {}
        for id, entry in sources.items():
            self.stacks.setdefault((entry.target_dataset or "").lower(), []).append(id)
        self.columns: dict[Node, list[str] | None] = {}  # of the sound ones; None where only a run can tell

    def resolve(self) -> tuple[dict[str, Source], dict[str, Dataset]]:
        reads: dict[Node, list[Node]] = {("source", id): self._supplier(entry) for id, entry in self.sources.items()}
        reads |= {("dataset", name): self._inputs(name, entry) for name, entry in self.datasets.items()}
        sources, datasets = {}, {}
        for node in self._in_order(reads):
            kind, name = node
            document = self._document(node)
            if any(other not in self.columns for other in reads[node]):
                continue
            if kind == "source" and (source := self.sources[name].model):
                document.mistakes += self._supplied_fields(source)
                if not document.mistakes:
                    sources[name], self.columns[node] = source, [field.name for field in source.fields] or None
            elif kind == "dataset" and (dataset := self.datasets[name].model):
                dataset = self._completed(dataset, reads[node])
                columns = self._columns_of(dataset, reads[node])
                document.mistakes += list(self._dataset_mistakes(dataset, reads[node], columns))
                if not document.mistakes:
                    datasets[name], self.columns[node] = dataset, _with_marks(dataset, columns)
        return sources, datasets

    def _document(self, node: Node) -> Document:
        return (self.sources[node[1]] if node[0] == "source" else self.datasets[node[1]]).document

    def _in_order(self, reads: Mapping[Node, list[Node]]) -> list[Node]:
        graph = dict(reads)
        while True:
            try:
                return list(TopologicalSorter(graph).static_order())
            except CycleError as error:
                cycle: list[Node] = error.args[1][::-1]
                document = self._document(cycle[0])
                where = next((key,) for key in ("partition", "join", "sql") if key in document.data)
                circle = " reads ".join(name for _, name in cycle)
                document.mistakes.append(Mistake(where, f"these depend on each other in a circle: {circle}"))
                graph[cycle[0]] = []

    def _supplier(self, entry: Entry[Source]) -> list[Node]:
        values = entry.model.partition.values if entry.model and entry.model.partition else None
        if not isinstance(values, ValuesFrom):
            return []
        if values.source in self.sources:
            return [("source", values.source)]
        message = f'there is no source "{values.source}"{suggestion(values.source, self.sources, "sources")}'
        entry.document.mistakes.append(Mistake(("partition", "values", "from"), message))
        return []

    def _supplied_fields(self, source: Source) -> Iterator[Mistake]:
        values = source.partition.values if source.partition else None
        if not isinstance(values, ValuesFrom) or not (fields := self.columns.get(("source", values.source))):
            return
        named: list[tuple[Where, str]] = [(("partition", "values", "key"), values.key)]
        named += [(where, match[1][6:]) for where, match in placeholders_in(source) if match[1].startswith("value.")]
        for where, name in named:
            if name not in fields:
                yield Mistake(where, f'{values.source} has no field "{name}"{suggestion(name, fields, "fields")}')

    def _inputs(self, name: str, entry: Entry[Dataset]) -> list[Node]:
        dataset, stacked, mistakes = entry.model, self.stacks.get(name.lower(), []), entry.document.mistakes
        if dataset is None:
            return []
        made_by = [key for key in ("join", "sql") if getattr(dataset, key)]
        if len(made_by) == 2:
            mistakes.append(Mistake(("sql",), 'a dataset has "join" or "sql", not both'))
        elif made_by and stacked:
            message = f'{name} is made by "{made_by[0]}", so it cannot also be the target_dataset of {stacked[0]}'
            mistakes.append(Mistake((made_by[0],), message))
        elif not made_by and not stacked:
            mistakes.append(Mistake((), f'{name} has no input: add "join" or "sql", or name it as a target_dataset'))
        named: list[tuple[Where, str, str]] = []
        if dataset.join:
            named = [(("join", "sources", index), "", other) for index, other in enumerate(dataset.join.sources)]
            if len(named) < 2:
                mistakes.append(Mistake(("join", "sources"), "a join needs two or more sources"))
        elif dataset.sql:
            try:
                named = [(("sql",), schema, table) for schema, table in self.sql.tables(dataset.sql)]
            except SqlError as error:
                mistakes.append(error.at(("sql",)))
        else:
            return [("source", id) for id in stacked]
        found = (self._input(dataset, where, schema, table) for where, schema, table in named)
        return list(dict.fromkeys(node for node in found if node))

    def _input(self, dataset: Dataset, where: Where, schema: str, table: str) -> Node | None:
        other, source = (self.spellings[kind].get(table.lower()) for kind in ("dataset", "source"))
        if other and not schema and not (other == dataset.name and source):
            return "dataset", other
        if source and schema in ("", "sources"):
            return "source", source
        if schema in ("", "sources"):
            known = dict.fromkeys([*self.sources, *(name for name in self.datasets if name != dataset.name)])
            message = (
                f'there is no source{"" if schema else " or dataset"} "{table}"{suggestion(table, known, "names")}'
            )
        else:
            message = f'"{schema}.{table}" cannot be read here; name a source or a dataset, or sources.<id>'
        sql = (dataset.sql or "").lower()
        line = sql.count("\n", 0, max(sql.find(table.lower()), 0)) + 1
        self.datasets[dataset.name].document.mistakes.append(Mistake(where, message, line))
        return None

    def _stacked_keys(self, name: str) -> dict[str, tuple[str, ...]]:
        return {id: source.key for id in self.stacks.get(name.lower(), []) if (source := self.sources[id].model)}

    def _completed(self, dataset: Dataset, inputs: list[Node]) -> Dataset:
        inherited = dataset.join.key if dataset.join else next(iter(self._stacked_keys(dataset.name).values()), ())
        worked_out = {
            "key": dataset.key or inherited,
            "inputs": tuple(dict.fromkeys(name for _, name in inputs)),
            "source_inputs": tuple(name for kind, name in inputs if kind == "source"),
            "dataset_inputs": tuple(name for kind, name in inputs if kind == "dataset"),
        }
        return dataset.model_copy(update=worked_out)

    def _columns_of(self, dataset: Dataset, inputs: list[Node]) -> list[str] | None:
        parts = {node[1]: self.columns[node] or [] for node in inputs}
        if dataset.sql or not parts or not all(parts.values()):
            return None
        owners = Counter(column.lower() for columns in parts.values() for column in columns)
        return list(
            dict.fromkeys(
                f"{name}_{column}"
                if dataset.join and owners[column.lower()] > 1 and column not in dataset.join.key
                else column
                for name, columns in parts.items()
                for column in columns
            )
        )

    def _dataset_mistakes(self, dataset: Dataset, inputs: list[Node], columns: list[str] | None) -> Iterator[Mistake]:
        entry = self.datasets[dataset.name]
        keys = self._stacked_keys(dataset.name)
        if entry.model and entry.model.key:
            yield from unknown_fields(dataset.key, ("key",), columns)
        elif len({frozenset(key) for key in keys.values()}) > 1:
            listed = ", ".join(f"{id} [{', '.join(key)}]" for id, key in keys.items())
            advice = f'make them equal, or give "key" in config/datasets/{dataset.name}.yaml'
            yield Mistake(("target_dataset",), f"the sources of {dataset.name} have different keys: {listed}; {advice}")
        if entry.document.mistakes:
            return
        if dataset.join:
            if set(dataset.key) != set(dataset.join.key):
                yield Mistake(("key",), 'a joined dataset has the key of its join; leave this "key" out')
            yield from unknown_fields(dataset.join.key, ("join", "key"), columns)
            for index, node in enumerate(inputs):
                fields = self.columns[node]
                if fields and not set(fields) & set(dataset.join.key):
                    message = f"{node[1]} has no field of the join's key; its fields are {', '.join(fields)}"
                    yield Mistake(("join", "sources", index), message)
        yield from unknown_fields([dataset.time] if dataset.time else [], ("time",), columns)
        yield from unknown_fields(dataset.group_by, ("group_by",), columns)
        if dataset.impute:
            yield from unknown_fields(dataset.impute.fields, ("impute", "fields"), columns)
            if dataset.impute.numeric == "linear" and not dataset.time:
                yield Mistake(("impute", "numeric"), 'linear imputation needs "time", the field that orders the rows')
        for index, check in enumerate(dataset.checks):
            yield from self.sql.expression_mistakes(check, ("checks", index), _with_marks(dataset, columns))
        if dataset.subscribers and not dataset.publish:
            yield Mistake(("subscribers",), 'subscribers hear of versions, and there are none without "publish: {}"')
        for index, subscriber in enumerate(dataset.subscribers):
            if subscriber.condition:
                where = ("subscribers", index, "condition")
                yield from self.sql.expression_mistakes(subscriber.condition, where, _with_marks(dataset, columns))


def _with_marks(dataset: Dataset, columns: list[str] | None) -> list[str] | None:
    return columns and columns + [f"{column}_imputed" for column in columns if dataset.impute]
