#!/bin/sh
# The runner passes real exports, and fails a wrong answer. tools/export/cases.py wrote the cases,
# with the frameworks' own results: for scikit-learn, those of predict and predict_proba.
set -eu
run_cases=$1
export NNINFER_CACHE_DIR="$TEST_TMPDIR/cache" POCL_CACHE_DIR="${POCL_CACHE_DIR:-$TEST_TMPDIR/pocl}"

expect() {
    "$run_cases" "$1" >"$TEST_TMPDIR/log" && status=0 || status=$?
    cat "$TEST_TMPDIR/log"
    test "$status: $(tail -n 1 "$TEST_TMPDIR/log")" = "$2"
}

expect tests/onnx/cases "0: 7 passed, 0 failed"

cp -RL tests/onnx/cases "$TEST_TMPDIR/wrong"
chmod -R u+w "$TEST_TMPDIR/wrong"
for file in sklearn-binary/expected_output_label torch-dynamo-gated-block/expected_y0; do
    printf 'XXXX' | dd of="$TEST_TMPDIR/wrong/$file.npy" bs=1 seek=136 conv=notrunc status=none
done
expect "$TEST_TMPDIR/wrong" "1: 5 passed, 2 failed"

# The same values under a further axis are wrong. The header keeps its length.
cp -RL tests/onnx/cases/sklearn-binary "$TEST_TMPDIR/axis"
chmod -R u+w "$TEST_TMPDIR/axis"
LC_ALL=C sed -i '1s/(\([0-9]*\),), }  /(1, \1), }/' "$TEST_TMPDIR/axis/expected_output_label.npy"
expect "$TEST_TMPDIR/axis" "1: 0 passed, 1 failed"
grep -q "has the shape" "$TEST_TMPDIR/log"

# A tolerance takes the place of the test of each element. XXXX is about 1e15.
loose=$TEST_TMPDIR/wrong/torch-dynamo-gated-block
echo 0.5 >"$loose/tolerance.txt"
expect "$loose" "1: 0 passed, 1 failed"
echo 2 >"$loose/tolerance.txt"
expect "$loose" "0: 1 passed, 0 failed"
