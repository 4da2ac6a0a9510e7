import os
import struct
import tracemalloc
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ggml_gpu import FileError
from ggml_gpu.bridge.gguf import header, metadata
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.core.types import BY_NAME
from tests.gguf_files import ARRAY, KINDS, STRING, Value, array, gguf, number, stored, string, write, write_split

A, B = stored("a", ne=(8, 4)), stored("b", "q8_0", (64, 3))


def nested(depth):
    value = number("B", 7)
    for _ in range(depth):
        value = array(value.kind, [value])
    return value


def counts(tensors, keys):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


def long_string(length):
    return Value(STRING, struct.pack("<Q", length))


BAD_FILES = {
    "is empty; download": b"",
    "Git LFS pointer.*git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n",
    "web page.*download link": b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "older than GGUF; convert": b"tjgg" + bytes(60),
    "safetensors": struct.pack("<Q", 10) + b'{"a": {} }',
    "not a GGUF file": b"PK\x03\x04" + bytes(60),
    "version 1 is not supported": gguf(version=1),
    "version 4 is not supported": gguf(version=4),
    "big-endian": b"GGUF" + struct.pack(">IQQ", 3, 0, 0),
    "ends inside its header": gguf({b"key": string(b"value")})[:-1],
    "cut short in tensor 'b': 7 bytes are missing": gguf(tensors=[A, B])[:-7],
    "cut short in tensor 'a': 205 bytes are missing": gguf(tensors=[A, B])[:-205],
    "tensor 'a' has type id 137.*fork": gguf(tensors=[A._replace(type_id=137)]),
    "tensor 'a' has type id 4,": gguf(tensors=[A._replace(type_id=4)]),  # q4_2, which ggml removed
    "tensor 'b' are not whole q8_0 blocks": gguf(tensors=[B._replace(ne=(48, 4))]),
    "tensor 'a' appears twice": gguf(tensors=[A, A]),
    "tensor 'b' overlaps": gguf(tensors=[A, B._replace(offset=32)]),
    "tensor 'b' does not start on a multiple of 32": gguf(tensors=[A, B._replace(offset=132)]),
    "alignment is 24": gguf(tensors=[A], alignment=24),
    "alignment is 0": gguf({b"general.alignment": number("I", 0)}),
    "alignment is not a whole number": gguf({b"general.alignment": string(b"32")}),
    "key 'k' appears twice": gguf([(b"k", number("B", 1))] * 2),
    "key 'k': a value has the unknown type 13": gguf({b"k": Value(13, bytes(8))}),
    "name must end as in -00001-of-00003.gguf": gguf({b"split.count": number("H", 3)}),
    # None of these files holds what it promises, so each limit is met before anything is read.
    "number of tensors is 65,537, past the limit of 65,536": counts(header.MAX_TENSORS + 1, 0),
    "number of metadata keys is 65,537, past": counts(0, header.MAX_KEYS + 1),
    "length of a key is 65,536, past": counts(0, 1) + struct.pack("<Q", header.MAX_NAME + 1),
    "tensor's name is 65,536, past": counts(1, 0) + struct.pack("<Q", header.MAX_NAME + 1),
    "length of a string is 67,108,865, past": gguf({b"k": long_string(metadata.MAX_STRING + 1)}),
    "length of a string is 18,446,744,073,709,551,615": gguf(
        {b"k": array(STRING, [string(b"x"), long_string(2**64 - 1), string(b"y" * 40)])}
    ),
    "length of an array is 16,777,217, past": gguf({b"k": array(STRING, [], metadata.MAX_ARRAY + 1)}),
    "nested deeper than the limit of 8": gguf({b"k": nested(metadata.MAX_NESTING + 1)}),
    "arrays within arrays is past": gguf({b"k": array(ARRAY, [], metadata.MAX_INNER_ARRAYS + 1)}),
    "dimensions of tensor 'a' is 5, past the limit of 4": gguf(tensors=[A._replace(ne=(1,) * 5)]),
    "length of tensor 'a' is 4,294,967,296, past": gguf(tensors=[A._replace(ne=(1 << 32,))]),
    "past the limit of 281,474,976,710,656 elements": gguf(tensors=[A._replace(ne=(0, 1 << 31, 1 << 31))]),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, message):
    with pytest.raises(FileError, match=f"model.gguf.*{message}"):
        read_header(write(tmp_path, BAD_FILES[message]))


def test_header_past_its_size_limit_is_refused(tmp_path):
    path = write(tmp_path, gguf({b"k": array(KINDS["d"], [], metadata.MAX_ARRAY)}))
    os.truncate(path, 2 * metadata.MAX_HEADER)
    with pytest.raises(FileError, match="header is larger than the limit"):
        read_header(path)


def test_what_is_not_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in (("absent", "No such file"), (".", "folder"), ("pipe", "pipe, not a file")):
        with pytest.raises(FileError, match=message):
            read_header(tmp_path / name)


def test_values_at_the_limits_are_read(tmp_path):
    key = b"k" * header.MAX_NAME
    values = read_header(write(tmp_path, gguf({key: nested(metadata.MAX_NESTING)}))).metadata
    assert dict(values) == {key.decode(): [[[[[[[[7]]]]]]]]}


def test_strings_lose_no_byte(tmp_path):
    odd = b"a\0b\xff\xc3(\xed\xa0\x80" + "é".encode()
    read = read_header(write(tmp_path, gguf({odd: array(STRING, [string(odd)])}, [A._replace(name=odd)])))
    ((key, (value,)),) = read.metadata.items()
    assert [text.encode(errors="surrogateescape") for text in (key, value, *read.tensors)] == [odd] * 3


def test_vocabulary_is_decoded_only_when_asked_for(tmp_path):
    tokens = [f"token {index}" for index in range(256_000)]
    path = write(tmp_path, gguf({b"tokens": array(STRING, [string(token.encode()) for token in tokens])}, [A]))
    tracemalloc.start()
    values = read_header(path).metadata
    assert "tokens" in values
    assert values.head("tokens", 2) == (tokens[:2], len(tokens))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.2 * path.stat().st_size  # as Python strings, they take over three times the file's size
    path.unlink()
    assert values["tokens"] == tokens


def test_split_model_names_a_missing_part(tmp_path):
    first, second, _ = write_split(tmp_path, [[], [A], [B]])
    second.unlink()
    with pytest.raises(FileError, match=f"{second.name} is missing"):
        read_header(first)


def test_split_model_with_parts_that_do_not_belong_together_is_refused(tmp_path):
    first, second = write_split(tmp_path, [[A], [A]])
    with pytest.raises(FileError, match="tensor 'a' is also in an earlier part"):
        read_header(first)
    second.write_bytes(first.read_bytes())
    with pytest.raises(FileError, match="is not part 2 of 2"):
        read_header(first)
    kept = first.read_bytes()
    write_split(tmp_path, [[A], []])
    first.write_bytes(kept)
    with pytest.raises(FileError, match="should hold 2 tensors, but hold 1"):
        read_header(first)


def _numbers(format):
    if format in "fd":
        return st.floats(width=8 * struct.calcsize(format), allow_nan=False)
    return st.binary(min_size=8, max_size=8).map(lambda data: struct.unpack_from(f"<{format}", data)[0])


def _text(data):
    return data.decode(errors="surrogateescape")


def _arrays(kind, items):
    return st.lists(items, max_size=4).map(lambda pairs: (array(kind, [v for v, _ in pairs]), [p for _, p in pairs]))


# Each strategy gives a value as it is written and as it should be read.
SCALARS = {kind: _numbers(f).map(lambda x, f=f: (number(f, x), x)) for f, kind in KINDS.items()}
SCALARS[STRING] = st.binary(max_size=20).map(lambda data: (string(data), _text(data)))
FLAT_ARRAYS = st.one_of(*(_arrays(kind, items) for kind, items in SCALARS.items()))
VALUES = st.one_of(*SCALARS.values()) | _arrays(STRING, SCALARS[STRING]) | FLAT_ARRAYS | _arrays(ARRAY, FLAT_ARRAYS)
SHAPES = st.tuples(st.sampled_from(sorted(BY_NAME)), st.lists(st.integers(0, 3), min_size=1, max_size=4))
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@st.composite
def models(draw):
    values = draw(st.dictionaries(st.binary(max_size=8), VALUES, max_size=4))
    shapes = enumerate(draw(st.lists(SHAPES, max_size=3)))
    tensors = [stored(f"t{index}", type, (ne[0] * BY_NAME[type].block, *ne[1:])) for index, (type, ne) in shapes]
    written = {key: value for key, (value, _) in values.items()}
    data = gguf(written, tensors, draw(st.sampled_from([2, 3])), draw(st.sampled_from([1, 8, 32, 256])))
    return data, {_text(key): value for key, (_, value) in values.items()}, tensors


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("headers")


@SEEDED
@given(models())
def test_any_good_header_reads_back(folder, model):
    data, values, tensors = model
    read = read_header(write(folder, data))
    assert {key: value for key, value in read.metadata.items() if key != "general.alignment"} == values
    found = [(t.name.encode(), t.type.id, t.ne, data[t.offset :][: t.size], None) for t in read.tensors.values()]
    assert found == tensors


@SEEDED
@given(models(), st.integers())
def test_any_damaged_header_is_refused_or_stays_within_the_file(folder, model, seed):
    random = Random(seed)
    for _ in range(10):
        data = bytearray(model[0])
        for _ in range(random.randrange(3)):
            data[random.randrange(min(len(data), 300))] = random.choice([0, 1, 8, 9, 255, random.randrange(256)])
        del data[random.randrange(3 * len(data)) :]
        try:
            read = read_header(write(folder, data))
        except FileError as error:
            assert "model.gguf" in str(error)
        else:
            assert len(dict(read.metadata)) == struct.unpack_from("<Q", data, 16)[0]
            assert all(tensor.offset + tensor.size <= len(data) for tensor in read.tensors.values() if tensor.size)
