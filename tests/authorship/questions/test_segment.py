import json

import pytest

from ngramlab import AuthorModel, InputError, UsageError


def test_segments_find_the_seams_and_leave_one_voice_whole(voices_model, questioned):
    texts = list(questioned.values())
    parts = voices_model.segment("\n".join(texts)).segments
    assert [part.label for part in parts] == list(questioned)
    assert [part.words for part in parts] == pytest.approx([len(text.split()) for text in texts], abs=40)
    assert len(voices_model.segment(texts[0], ["sailor", "detective"]).segments) == 1
    with pytest.raises(UsageError, match="two authors"):
        voices_model.segment(texts[0], ["sailor"])


def test_a_part_by_nobody_known_is_said_not_to_fit(voices_model, questioned):
    assert all(part.fits for part in voices_model.segment(questioned["sailor"]).segments)
    foreign = "Als der Morgen kam, ging sie langsam über die Brücke und dachte an ihren Bruder. " * 30
    assert not any(part.fits for part in voices_model.segment(foreign).segments)


def test_the_author_with_least_text_does_not_attract_what_is_unusual(real_data):
    folder = real_data("federalist")
    model = AuthorModel.train(folder / "known")
    for paper in (folder / "joint/18.txt", folder / "disputed/62.txt"):
        assert model.segment(paper).shares["jay"] < 0.1


def test_the_rows_of_one_file_are_one_text_but_two_texts_are_refused(voices_model, corpora, tmp_path):
    plain = corpora / "questioned/patchwork.txt"
    rows = [json.dumps({"text": paragraph}) for paragraph in plain.read_text().split("\n\n")]
    (tmp_path / "rows.jsonl").write_text("\n".join(rows))
    assert voices_model.segment(tmp_path / "rows.jsonl").shares == voices_model.segment(plain).shares
    for several in (["One text here.", "And another."], corpora / "questioned"):
        with pytest.raises(InputError, match="several texts"):
            voices_model.segment(several)
