"""The tables that cases read. Libraries are imported where they are used, since peers load this module too."""

import hashlib
import inspect
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .case import Data, Format, Site, Table

Writer = Callable[[Data, Path], object]


def _once(path: Path, write: Callable[[Path], object]) -> Path:
    """Has path written unless it is there. It appears whole or not at all."""
    if not path.exists():
        print(f"bench: making {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            write(Path(scratch) / path.name)
            shutil.move(Path(scratch) / path.name, path)
    return path


def table(name: str, write: Writer, recipe: str = "", form: Format = "parquet", schema: str = "") -> Table:
    """Declares a table. Its file is named after its recipe, so that a changed table is made again."""

    def make(data: Data) -> Path:
        digest = hashlib.sha256((recipe or inspect.getsource(write)).encode()).hexdigest()[:6]
        suffix = "txt" if form == "text" else form
        return _once(data.folder / f"{data.size}-{data.seed}" / f"{name}-{digest}.{suffix}", partial(write, data))

    return Table(name, make, form, schema)


def _copy(query: str, options: str, data: Data, path: Path) -> None:
    import duckdb
    import pyarrow.parquet as pq

    with duckdb.connect() as db:
        db.execute(f"""
            SET TimeZone = 'UTC'; SET enable_progress_bar = false;
            CREATE MACRO noise(i, stream) AS (hash(xor(hash(i), hash(stream || {data.seed}))) >> 1)::BIGINT;
            CREATE MACRO pick(i, stream, n) AS noise(i, stream) % greatest(n, 1);
            CREATE MACRO unit(i, stream) AS noise(i, stream) / 2 ** 63;
            CREATE MACRO zipf(i, stream, n) AS floor(n ** unit(i, stream))::BIGINT;
            CREATE MACRO sometimes(i, stream, x) AS if(pick(i, stream, 20) = 0, NULL, x);
        """)
        query = re.sub(r"\bROWS\b", str(data.rows), query)
        if options != PYARROW:
            db.execute(f"COPY ({query}) TO '{path}' ({options})")
            return
        batches = db.execute(query).to_arrow_reader(1 << 19)
        assert batches is not None
        with pq.ParquetWriter(path, batches.schema, compression="zstd") as writer:
            for batch in batches:
                writer.write_batch(batch)


PYARROW = "written by pyarrow, with zstd"


def generated(
    name: str, query: str, options: str = "FORMAT parquet", form: Format = "parquet", schema: str = ""
) -> Table:
    """Declares a table by a DuckDB query, with ROWS for the size and the seeded macros above for chance."""
    return table(name, partial(_copy, query, options), query + options, form, schema)


def _tpch(name: str, data: Data) -> Path:
    scale = {"tiny": "0.001", "usual": "2", "large": "20"}[data.size]
    generator = Path(sys.executable).with_name("tpchgen-cli")

    def write(path: Path) -> None:
        subprocess.run([generator, "parquet", "-s", scale, "-T", name, "-o", path.parent], check=True)

    return _once(data.folder / ("tpch" if data.size == "usual" else f"tpch-{data.size}") / f"{name}.parquet", write)


def tpch(names: str) -> list[Table]:
    return [Table(name, partial(_tpch, name)) for name in names.split()]


_SALES = """
    SELECT i AS id, pick(i, 'customer', ROWS // 10) AS customer, pick(i, 'product', 1000)::INT AS product,
        ['web', 'shop', 'phone', 'partner', 'app'][1 + pick(i, 'channel', 5)] AS channel,
        sometimes(i, 'no city', 'City ' || pick(i, 'city', 200)) AS city,
        sometimes(i, 'no quantity', 1 + pick(i, 'quantity', 50))::INT AS quantity,
        (pick(i, 'price', 100000) * 0.01)::DECIMAL(12, 2) AS price,
        sometimes(i, 'no weight', round(unit(i, 'weight') * 100, 4)) AS weight,
        DATE '2020-01-01' + pick(i, 'day', 1500)::INT AS shipped,
        to_timestamp(1600000000 + i * 20 + pick(i, 'second', 20)) AS placed
    FROM range(ROWS) t(i)"""
_SALES_SCHEMA = """id BIGINT, customer BIGINT, product INT, channel STRING, city STRING, quantity INT,
    price DOUBLE, weight DOUBLE, shipped DATE, placed TIMESTAMP"""

EMPTY = generated("empty", "SELECT 1 AS id LIMIT 0")
SALES = generated("sales", _SALES)
SALES_CSV = generated("sales", f"{_SALES} WHERE i < ROWS // 3", "FORMAT csv", "csv", _SALES_SCHEMA)
SALES_JSONL = generated("sales", f"{_SALES} WHERE i < ROWS // 6", "FORMAT json", "jsonl", _SALES_SCHEMA)
PRODUCTS = generated(
    "products", "SELECT i::INT AS product, 'Kind ' || pick(i, 'kind', 25) AS kind FROM range(1000) t(i)"
)
CUSTOMERS = generated(
    "customers",
    """SELECT i AS customer, 'Segment ' || pick(i, 'segment', 8) AS segment, pick(i, 'age', 80)::INT AS age
    FROM range(ROWS // 10) t(i)""",
)
VISITS = generated(
    "visits",
    """SELECT noise(i % (ROWS * 5 // 6), 'visit') AS visit, noise(account, 'token') AS token,
        'user-' || noise(account, 'login') % 1000000000000 AS login, noise(zipf(i, 'page', ROWS), 'page id') AS page,
        'https://shop.example/catalogue/section-' || pick(i, 'section', 300) || '/item?id=' || pick(i, 'item', 1000)
            AS url,
        sometimes(i, 'no agent', 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Build/' || zipf(i, 'agent', 500))
            AS agent,
        pick(i, 'millis', 5000)::INT AS millis, unit(i, 'score') AS score
    FROM (SELECT i, pick(i, 'account', ROWS // 5) AS account FROM range(ROWS) t(i))""",
    PYARROW,
)
ACCOUNTS = generated(
    "accounts",
    """SELECT noise(i, 'token') AS token, 'user-' || noise(i, 'login') % 1000000000000 AS login,
        pick(i, 'tier', 10)::INT AS tier
    FROM range(ROWS // 6) t(i)""",
    PYARROW,
)
RETURNS = generated(
    "returns",
    """SELECT pick(i, 'sale', ROWS) AS uniform, if(pick(i, 'hot', 2) = 0, 7, uniform) AS skewed,
        pick(i, 'refund', 1000)::INT AS refund
    FROM range(ROWS) t(i)""",
)
LEDGER = generated(  # 56 bytes a row in Arrow's layout
    "ledger",
    """SELECT noise(i, 'entry') AS entry, noise(pick(i, 'parent', ROWS), 'entry') AS parent,
        pick(i, 'amount', 100000) AS amount, 'payment ' || lpad(noise(i, 'memo')::VARCHAR, 20, '0') AS memo
    FROM range(ROWS) t(i)""",
)
BASKETS = generated(
    "baskets",
    """SELECT i AS id,
        {city: 'City ' || pick(i, 'city', 200), age: sometimes(i, 'no age', pick(i, 'age', 80))} AS buyer,
        [{product: pick(i * 8 + j, 'product', 1000), quantity: pick(i * 8 + j, 'quantity', 9)}
            FOR j IN range(pick(i, 'items', 7))] AS items
    FROM range(ROWS // 3) t(i)""",
)
LINKS = generated(
    "links",
    """SELECT i % (ROWS // 30) AS source,
        if(i < ROWS // 30, (i + 1) % (ROWS // 30), zipf(i, 'to', ROWS // 30)) AS target
    FROM range(ROWS // 3) t(i)""",
)


def _books(data: Data, path: Path) -> None:
    """Writes lines of 4 to 16 words, from a vocabulary of 200,000 with Zipf's frequencies."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    chance, vocabulary = np.random.default_rng(data.seed), 200_000
    letters = chance.integers(ord("a"), ord("z") + 1, (vocabulary, 12), dtype=np.uint8)
    lengths = chance.integers(2, 4 + np.log2(np.arange(1, vocabulary + 1)).astype(int) // 2)
    words = pa.array([row[:n].tobytes() for row, n in zip(letters, lengths, strict=True)])
    with path.open("wb") as file:
        for _ in range(10):
            ends = np.cumsum([0, *chance.integers(4, 17, data.rows // 50)], dtype=np.int32)
            ranks = (vocabulary ** chance.random(ends[-1])).astype(np.int64) - 1
            lines = pc.binary_join(pa.ListArray.from_arrays(ends, words.take(ranks)), b" ")
            file.write(b"\n".join(lines.to_pylist()) + b"\n")


def _small_files(data: Data, path: Path) -> None:
    import pyarrow.parquet as pq

    sales = pq.read_table(SALES.make(data), columns=["id", "channel", "quantity", "price"])
    path.mkdir()
    for i in range(min(10_000, data.rows // 100)):
        pq.write_table(sales.slice(i * 100, 100), path / f"part-{i:05}.parquet")


def _rewritten_by_spark(data: Data, path: Path) -> None:
    from .contenders import PeerProcess
    from .peers import ANSWER, Query, Spark

    peer = PeerProcess(partial(Spark, "", Path(), path.parent), path.parent / "log")
    peer.ask(Query("", f"SELECT * FROM parquet.`{SALES.make(data)}`", Site({}, path.parent, {}), "parquet"))
    peer.close()
    (path.parent / ANSWER).rename(path)


BOOKS = table("books", _books, form="text")
SMALL_FILES = table("sales", _small_files, f"small files of {_SALES}")
SALES_BY_SPARK = Table("sales", table("sales", _rewritten_by_spark, f"Spark's copy of {_SALES}").make, needs_spark=True)
