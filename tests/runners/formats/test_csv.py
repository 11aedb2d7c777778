import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacegate_runner.formats.metric import Hints, UnreadableResult
from pacegate_runner.formats.reading import read_stream
from tests.runners.formats.helpers import gate_run, read, recorded, values
from tests.system.limits.fuzzing import fuzz


def found(folder, text, **settings):
    run, failed = gate_run(folder, written={"out.csv": text}, results=["out.csv"], **settings)
    return {name: (each.value, each.unit, each.better) for name, each in run.items()} | dict(failed)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("size (MB),Triton (Time (ms))\n8,2.5\n", {"size=8:Triton": (2.5, "ms", "lower")}),
        ("Softmax,,\n\nN,p,Triton (GB/s)\n8.000000,0.5,2\n", {"N=8,p=0.5:Triton": (2, "GB/s", "higher")}),
        ("N,step_ms,remark\n1.024E+03,2,warm\n", {"N=1024:step_ms": (2, "ms", "lower")}),
        ("sep=;\nN;step_ms\n8;2,5\n", {"N=8:step_ms": (2.5, "ms", "lower")}),
        (",date,op,latency,latency_std,seed\n0,2031-01-02,add,2,1,7\n", {"add:latency": (2, "", "lower")}),
        ("name,value,unit\nstep,2,ms\n", {"step:value": (2, "ms", "lower")}),
        ("name,iterations,real_time,time_unit\na,17,2,us\n", {"a:real_time": (2, "us", "lower")}),
        ("N,a (ms)\n8,1\n8,3\n", {"N=8:a": (1, "ms", "lower"), "N=8:a (2)": (3, "ms", "lower")}),
        ("N,a (ms),b (ms)\n8,1,OOM\n", {"N=8:a": (1, "ms", "lower"), "N=8:b": "its value is 'OOM'"}),
    ],
    ids=lambda each: str(each)[:24],
)
def test_parameters_name_a_row_and_the_other_columns_are_results(text, expected, tmp_path):
    assert found(tmp_path, text) == expected


def test_a_table_without_units_takes_the_jobs_direction(tmp_path):
    text = "M,N,Triton,Torch\n8.000000,16.000000,1.500000,2.000000\n"
    assert values(read(text, default_better="higher")) == {"M=8,N=16:Triton": 1.5, "M=8,N=16:Torch": 2}
    with pytest.raises(UnreadableResult, match="better: higher"):
        found(tmp_path, text)


def test_llama_benchs_table_is_known_however_a_spreadsheet_saved_it(tmp_path):
    csv.writer(text := io.StringIO(), delimiter=";").writerows(csv.reader(io.StringIO(recorded("llama-bench.csv"))))
    assert found(tmp_path, text.getvalue()) == found(tmp_path, recorded("llama-bench.csv"))


def test_an_empty_cell_is_listed():
    assert read(recorded("triton.csv")).skipped == ("M=4096,N=4096:Torch",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("N,a (ms),b (ms)\n8,1,2\n16,1,2\n32,1\n", "line 4: the row has 2 cells"),
        ("N,a (ms)\n8,1,5\n", "line 2: the row has 3 cells"),
        ('N,a (ms)\n8,"1,234"\n', "line 2: 1,234 may mean"),
        ("N,a (ms)\n", "no heading with rows"),
        ("8,1\n16,2\n", "Put a heading"),
    ],
)
def test_a_refusal_names_its_cause(text, message, tmp_path):
    with pytest.raises(UnreadableResult, match=message):
        found(tmp_path, text)


@fuzz(30)
@given(st.dictionaries(st.integers(1, 10**6), st.floats(1e-9, 1e9), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_a_table_reads_back_with_any_separator(times, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("N", "a, b (us)"), *times.items()])
    reading = read_stream(io.BytesIO(text.getvalue().encode()), "result", Hints())
    assert values(reading) == {f"N={size}:a, b": time for size, time in times.items()}
