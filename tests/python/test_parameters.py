import json
import pickle
import threading

import numpy as np
import pytest
from onnx_bytes import serialize

import nninfer

MODEL = b"input: 3\nweights: w.safetensors\nlayers: [{name: fc, type: dense, units: 2}]"
X = np.float32([[1, 2, 3]])


def safetensors(arrays):
    header, data = {}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def weights(number):
    return {"fc.weight": np.full((2, 3), number, "f4"), "fc.bias": np.full(2, number, "f4")}


def load(**options):
    files = {"m.yaml": MODEL, "w.safetensors": safetensors(weights(0))}
    return nninfer.Model("m.yaml", files=files, **{"replaceable": "*", **options})


def number_in(model):
    (result,) = set(model(X).ravel().tolist())
    return result / 7


def test_a_jacobian_follows_the_weights():
    model = load(jacobian="input")
    for number in 1, 3:
        model.set_parameters(weights(number))
        assert model.run({"input": X})["jacobian"].tolist() == [[[number] * 3] * 2]


class Tensor:
    """What the package uses of one of PyTorch's."""

    def __init__(self, array, dtype="torch.bfloat16"):
        self.array, self.dtype = array, dtype

    def detach(self):
        return self

    cpu = detach

    def float(self):
        return Tensor(self.array, "torch.float32")

    def numpy(self):
        assert self.dtype == "torch.float32"
        return self.array


def test_a_state_dict_or_a_file_replaces_the_weights(tmp_path):
    model = load()
    assert {port.name: port.shape for port in model.parameters} == {
        "fc.weight": (2, 3),
        "fc.bias": (2,),
    }
    assert number_in(model) == 0
    model.set_parameters({k: Tensor(v) for k, v in weights(1).items()} | {"critic": None})
    assert number_in(model) == 1
    (tmp_path / "new.safetensors").write_bytes(safetensors(weights(2)))
    model.set_parameters(tmp_path / "new.safetensors")
    model.close()
    assert number_in(model) == 2
    model.set_parameters({"fc.bias": [0.5, 1]}, partial=True)
    assert model(X).tolist() == [[12.5, 13]]
    assert model.get_parameters()["fc.bias"].tolist() == [0.5, 1]


def test_new_weights_outlast_pickles_clones_and_closing():
    model = load(device="reference")
    early = model.clone()
    assert number_in(early) == 0
    given = weights(3)
    model.set_parameters(given)
    given["fc.bias"][:] = 9
    copy, late = pickle.loads(pickle.dumps(model)), model.clone()
    model.close()
    assert [number_in(each) for each in (model, early, late, copy)] == [3, 3, 3, 3]
    late.set_parameters(weights(4))
    assert [number_in(each) for each in (model, early, late, copy)] == [4, 4, 4, 3]


def test_a_replacement_that_fails_changes_nothing():
    model = load(device="reference", precision="f16")
    model.set_parameters(weights(1))
    for error, message, given, partial in [
        (nninfer.InputError, "'fc.weight' is missing", {"fc.bias": [2, 2]}, False),
        (nninfer.ArgumentError, "'fc.bais'", {"fc.bais": [2, 2]}, True),
        (nninfer.InputError, r"not \(3, 2\)", weights(2) | {"fc.weight": np.ones((3, 2))}, False),
        (nninfer.InputError, "real numbers", {"fc.bias": [1j, 1j]}, True),
        (nninfer.InputError, "f16", weights(1e6), False),
    ]:
        with pytest.raises(error, match=message):
            model.set_parameters(given, partial=partial)
    assert number_in(model) == 1
    model.close()
    assert number_in(model) == 1
    with pytest.raises(nninfer.ArgumentError, match="replaceable"):
        load(replaceable=()).set_parameters(weights(1))


def test_a_weight_that_an_exporter_merged_is_not_passed_over():
    tensors = {"a": [0], "c": [0]}
    merged = serialize({"x": [1]}, "h = Add x a; y = Add h a; z = Add x c", "yz", tensors)
    model = nninfer.Model("m.onnx", files={"m.onnx": merged}, outputs="y", replaceable="*")
    one = np.float32([1])
    with pytest.raises(nninfer.InputError, match="no initializer 'b'"):
        model.set_parameters({"a": one, "b": one})
    model.set_parameters({"a": one, "c": one, "steps": np.int64(9)})
    assert model.get_parameters() == {"a": 1}


def test_no_file_is_written_with_weights_that_were_replaced(tmp_path):
    model = load()
    model.set_parameters(weights(1))
    for write, name in (model.emit, "f.cl"), (model.compile, "f.nnb"):
        with pytest.raises(nninfer.ArgumentError, match="have been replaced"):
            write(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_call_sees_one_set_of_weights():
    model = load(device="reference")
    learner = threading.Thread(
        target=lambda: [model.set_parameters(weights(i)) for i in range(200)]
    )
    learner.start()
    seen = [number_in(model) for _ in range(500)]
    learner.join()
    assert seen == sorted(map(round, seen)) and number_in(model) == 199
