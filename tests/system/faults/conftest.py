import pytest

pytest.register_assert_rewrite("tests.system.faults.runs")


@pytest.fixture
def tell(record_property):
    """Adds a line to the summary, also from a process of pytest-xdist."""
    return lambda line: record_property("told", line)


def pytest_terminal_summary(terminalreporter):
    for report in (*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")):
        for name, line in getattr(report, "user_properties", ()):
            if name == "told":
                terminalreporter.write_line(line)
