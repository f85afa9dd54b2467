"""Compares the guard's reading of SQL with what SQLite does."""

import sqlite3

import pytest

from holdout_split.guard.sql import opens_another_database


@pytest.mark.parametrize(
    "script",
    [
        "ATTACH 'other' AS a",
        "select 1; /* ' */ attach'other'as a",
        "-- '\n\ufeffattach 'other' as a",
        "select 1 as [']; attach 'other' as a",
        "select $a('); attach 'other' as a; --'",
        "vacuum /* ; */ into 'other'",
        "vacuum",
        "-- Attach the tags to each row\nselect 1",
        "/* attach tags */ select 'a; attach the file', 'it''s; attach' as \"; attach\"",
    ],
)
def test_it_notices_exactly_the_scripts_that_make_a_file(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    database = sqlite3.connect(":memory:")
    database.executescript(script)
    database.close()
    assert opens_another_database(script) == (tmp_path / "other").exists()
