#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| holdout_fuzz::checks::plan::check(bytes));
