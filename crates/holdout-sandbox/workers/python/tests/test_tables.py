"""Tests the forms of numpy's and pandas' values, with no engine. scripts/test-tools fetches both libraries."""

import json
import unittest

import numpy
import pandas
from test_values import form


class Tables(unittest.TestCase):
    def test_numpy_values_are_plain_ones(self):
        given = [
            numpy.sum([1, 2]),
            numpy.isclose(1.0, 1.0),
            numpy.float32(0.5),
            numpy.eye(2, dtype=int),
            numpy.str_("a"),
        ]
        self.assertEqual(json.dumps(form(given)), '[3, true, 0.5, [[1, 0], [0, 1]], "a"]')

    def test_labels_values_and_types_each_tell_two_tables_apart(self):
        class Ledger(pandas.DataFrame):
            pass

        long = list(range(1000))
        makers = [
            lambda: pandas.DataFrame({"a": [1]}),
            lambda: pandas.DataFrame({"a": [2]}),
            lambda: pandas.DataFrame({"b": [1]}),
            lambda: pandas.DataFrame({"a": [1]}, index=["x"]),
            lambda: pandas.DataFrame({"a": [1]}, dtype="int32"),
            lambda: pandas.DataFrame({"a": [1]}, dtype="category"),
            lambda: pandas.DataFrame({"a": [None]}, dtype="Int64"),
            lambda: pandas.DataFrame({"a": pandas.to_datetime(["2024-01-01", None])}),
            lambda: pandas.DataFrame({"a": pandas.to_datetime(["2024-01-02", None])}),
            lambda: Ledger({"a": [1]}),
            lambda: pandas.Series([1]),
            lambda: pandas.Series([1], name="a"),
            lambda: pandas.Series(long),
            lambda: pandas.Series([*long[:500], 0, *long[501:]]),
            lambda: pandas.Series([pandas.Period("2024-01"), pandas.Interval(0, 1)]),
            lambda: numpy.array(["2024-01-01"], dtype="datetime64[ns]"),
            lambda: numpy.ma.array([1], mask=[True]),
        ]
        forms = [json.dumps(form(make())) for make in makers]
        self.assertEqual(forms, [json.dumps(form(make())) for make in makers])
        self.assertEqual(len(set(forms)), len(forms))
        self.assertEqual([text for text in forms if '"unseen"' in text], [])
