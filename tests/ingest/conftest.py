import pytest


@pytest.fixture
def file(tmp_path):
    def write(*lines):
        (tmp_path / "file.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / "file.csv"

    return write
