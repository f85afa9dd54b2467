"""Runs a suite's tests in one container and the code in another. `README.md` beside `src` has a map of the folders."""
