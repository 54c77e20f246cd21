import pytest

from ngramlab.text.records import RecordStream


@pytest.fixture
def save(tmp_path):
    """Return a function that writes a file below the test's folder, and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def texts_in(save):
    """Return a function from a file's name and content to its rows, paragraphs or lines."""

    def read(name, content, **reading):
        stream = RecordStream(save(name, content), **reading)
        return [text for opened in stream.inputs() for batch in opened.batches() for text in batch.texts]

    return read
