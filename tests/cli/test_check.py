import gzip
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from towerline.bundled import BUNDLED
from towerline.cli.main import main

LOG = "user_id,item_id,event,timestamp,value\nu,a,view,2020-03-01T08:00Z,\nu,a,rating,2020-03-02T08:00Z,4\n"
ORDERS = (
    "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"
    "1,1A,Mug,6,2011-01-04 08:00:00,2.5,7,France\n2,1A,Mug,1,2011-01-04 09:00:00,2.5,,France\n"
    "C3,1A,Mug,-6,2011-01-05 08:00:00,2.5,7,France\n4,POST,Postage,1,2011-01-05 08:00:00,9,7,France\n"
)
# Made-up rows in the layout of each public data set.
EXAMPLES = {
    "online-retail": ({"online_retail.csv.gz": ORDERS}, {"purchase": 2}),
    "online-retail-repeats": ({"online_retail.csv.gz": ORDERS}, {"purchase": 2}),
    "movielens": (
        {
            "ratings.csv": "userId,movieId,rating,timestamp\n1,1,0.5,1000000000\n",
            "movies.csv": "movieId,title,genres\n1,T,A|B\n",
        },
        {"rating": 1},
    ),
    "deskdrop": (
        {
            "users_interactions.csv.gz": "timestamp,eventType,contentId,personId,sessionId\n"
            "1460000000,COMMENT CREATED,-1,-2,3\n",
            "article_titles.csv.gz": "contentId,title\n-1,T\n-1,T\n",
        },
        {"comment": 1},
    ),
}


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    return tmp_path / "log.csv"


def check(*words):
    return CliRunner().invoke(main, ["check", *map(str, words)])


def test_json_comes_alone_and_without_heavy_imports(log):
    script = (
        "import sys; from towerline.cli.main import main; main(sys.argv[1:], standalone_mode=False);"
        "assert not {'tensorflow', 'apache_beam', 'kfp'} & set(sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "check", "--events", log, "--json"], capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout) == {
        "items": 1,
        "users": 1,
        "events": 2,
        "first_event": "2020-03-01T08:00:00Z",
        "last_event": "2020-03-02T08:00:00Z",
        "dropped": {},
        "events_by_kind": {"view": 1, "rating": 1},
        "repeat_share": 0.5,
    }
    assert "--as-of 2020-03-02T08:00:01Z" in done.stderr


def test_the_repeat_share_and_later_rows_are_stated(log):
    assert "50% of engagements" in (output := check("--events", log, "--as-of", "2020-03-03").output)
    assert "--repeats" in output
    assert "--as-of" not in output
    assert "1 rows of events are at or after 2020-03-02" in check("--events", log, "--as-of", "2020-03-02").stderr


def test_bad_input_exits_with_2(log):
    log.write_text(LOG.replace(",4", ",9"))
    for words, message in [
        (["--events", log], "labels.rating_scale"),
        (["--events", log.with_name("absent.csv")], "absent.csv"),
        (["--events", log, "--output", log.parent], "is not empty"),
    ]:
        result = check(*words)
        assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize("example", sorted((BUNDLED / "examples").glob("*.yaml")), ids=lambda path: path.stem)
def test_each_example_reads_its_layout(example, tmp_path):
    files, kinds = EXAMPLES[example.stem]
    for name, text in files.items():
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    assert json.loads(check("--config", example, "--data-dir", tmp_path, "--json").stdout)["events_by_kind"] == kinds


def test_columns_that_are_not_read_are_named(log, tmp_path):
    (tmp_path / "items.csv").write_text("item_id,Product name,categories\na,Tea,drinks\n")
    output = check("--events", log, "--items", tmp_path / "items.csv").output
    assert "Columns of items that are not read: 'Product name'. See data.items.columns" in output
    assert "Columns of events" not in output
