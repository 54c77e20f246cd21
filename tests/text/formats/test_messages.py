"""Mail and chats give what each person wrote, labelled by its sender. fastText's lines give their own labels."""

import json
from email.message import EmailMessage

import pytest

from ngramlab import InputError
from ngramlab.text.documents import read_documents

CHAT = [("Ines Varga", "see you at 9: bring gloves"), ("Tom", "two\nlines")]


def pairs(path, **options):
    found = read_documents(path, **options)
    return list(zip(found.labels, found.texts, strict=True))


@pytest.mark.parametrize(
    ("stamp", "media"),
    [
        ("03/05/2024, 09:00 - ", "<Media omitted>"),
        ("5/3/24, 9:00\u202fPM - ", "IMG-1.jpg (file attached)"),
        ("03.05.24, 09:00 - ", "<Medien ausgeschlossen>"),
        ("3/5/24 9:00 p. m. - ", "This message was deleted"),
        ("[03/05/2024, 09:00:07] ", "\u200eimage omitted"),
        ("\u200e[2024-05-03, 9:00:07 AM] ", "\u200e<attached: 1.jpg>"),
    ],
)
def test_whatsapp_in_every_layout(save, stamp, media):
    entries = ["Messages and calls are end-to-end encrypted.", *map(": ".join, CHAT), f"Tom: {media}"]
    entries += ["Plot 14: Messages and calls are end-to-end encrypted. No one else can read them."]
    entries += ['Tom changed the subject to "plot: 14"', "Tom: fixed <This message was edited>"]
    path = save("chat.txt", "".join(f"{stamp}{entry}\r\n" for entry in entries))
    assert pairs(path) == pairs(path.parent) == [*CHAT, ("Tom", "fixed")]


def test_a_chat_may_have_a_title_and_any_line_end(save):
    lines = ["The plot", "", *(f"03/05/2024,\u00a009:00 – Tom: {number}" for number in range(4))]
    assert pairs(save("chat.txt", "\r".join(lines))) == [("Tom", str(number)) for number in range(4)]


def test_a_programs_log_is_no_chat(texts_in):
    lines = [f"2024-05-03 09:00:0{n} - {level}: started" for n, level in enumerate(("INFO", "ERROR", "INFO"))]
    assert texts_in("a.log", "\n".join(lines)) == lines


@pytest.mark.parametrize("indent", [None, 1])
def test_the_exports_of_discord_and_telegram(save, indent):
    discord = [{"type": "Default", "content": text, "author": {"id": "1", "name": name}} for name, text in CHAT]
    discord.append({"type": "GuildMemberJoin", "content": "Joined the server.", "author": {"id": "2", "name": "Pia"}})
    telegram = [{"type": "service", "actor": "Pia", "text": ""}] + [
        {"type": "message", "from": name, "from_id": "user1", "text": [text[:3], {"type": "bold", "text": text[3:]}]}
        for name, text in CHAT
    ]
    for export in (
        {"guild": {"id": "1"}, "messages": discord},
        {"name": "Plot", "type": "private_group", "id": 1, "messages": telegram},
        {"about": "All", "chats": {"list": [{"messages": telegram[:2]}, {"messages": telegram[2:]}]}},
    ):
        assert pairs(save("export.json", json.dumps(export, indent=indent))) == CHAT


def test_the_archive_of_x(save, texts_in):
    tweets = [{"tweet": {"id": "1", "full_text": "fish &amp; chips"}}]
    assert texts_in("tweets.js", f"window.YTD.tweets.part0 = {json.dumps(tweets)}") == ["fish & chips"]
    talk = [{"dmConversation": {"messages": [{"messageCreate": {"senderId": "7", "text": "hello"}}, {"join": {}}]}}]
    assert pairs(save("direct-messages.js", f"window.YTD.direct_messages.part0 = {json.dumps(talk)}")) == [
        ("7", "hello")
    ]


def test_escapes_in_a_column_are_undone_unless_its_texts_are_about_them(texts_in):
    assert texts_in("a.csv", "id,text\n1,fish &amp; chips &lt;3\n") == ["fish & chips <3"]
    assert texts_in("a.csv", "id,text\n1,write <b> as &lt;b>\n") == ["write <b> as &lt;b>"]


def mail(sender, text, **options):
    message = EmailMessage()
    message["From"], message["Subject"] = sender, "Été"
    message.set_content(text, **options)
    message.add_attachment("Not the body.", filename="note.txt")
    return message.as_bytes()


def test_mail_gives_the_senders_own_words(save):
    reply = "Déjà fait.\n\nOn Monday, Tom wrote:\n> Have you?\n\nFrom now on too.\n-- \nInès, Plot 14\n"
    first = mail("Inès Varga <ines@example.org>", reply, charset="iso-8859-1", cte="quoted-printable")
    second = mail("tom@example.org", "<p>Thank <b>you</b></p><blockquote>Déjà fait.</blockquote>", subtype="html")
    expected = [("Inès Varga", "Déjà fait.\n\n\n\nFrom now on too."), ("tom@example.org", "Thank you")]
    assert pairs([save("a.eml", first), save("b.eml", second)]) == expected
    box = b"".join(b"From someone Fri May  3 09:00:00 2024\n" + message + b"\n" for message in (first, second))
    assert pairs(save("all.mbox", box)) == pairs(save("Inbox", box)) == expected
    assert read_documents(save("all.mbox", box), text_column="subject").texts == ["Été"] * 2


@pytest.mark.parametrize(
    ("declared", "codec"), [("ISO-8859-15", "iso8859-15"), ("latin1", "cp1252"), ("ascii", "utf-8")]
)
def test_a_mails_charset_is_read_as_it_was_meant(save, declared, codec):
    message = f"From: Tom <tom@example.org>\nContent-Type: text/plain; charset={declared}\n\n5 € cœur\n"
    assert pairs(save("a.eml", message.encode(codec))) == [("Tom", "5 € cœur")]


def test_an_attached_mail_is_not_its_senders_words(save):
    inner, outer = EmailMessage(), EmailMessage()
    inner.set_content("Someone else's words.")
    outer["From"] = "Tom <tom@example.org>"
    outer.set_content("<p>See this.</p>", subtype="html")
    outer.add_attachment(inner)
    assert pairs(save("a.eml", outer.as_bytes())) == [("Tom", "See this.")]


@pytest.mark.parametrize(("end", "encoding"), [("\r", "ascii"), ("\r\n", "utf-16-le"), ("\n", "utf-16")])
def test_a_mailbox_may_have_any_line_end_and_be_saved_by_an_editor(save, end, encoding):
    box = "From someone Fri May  3 09:00:00 2024\nFrom: Tom <tom@example.org>\n\nHello.\n--  \nTom\n\n" * 2
    assert pairs(save("all.mbox", box.replace("\n", end).encode(encoding))) == [("Tom", "Hello.")] * 2


def test_mail_that_is_sorted_into_folders_takes_their_labels(save, tmp_path):
    for label in ("ham", "spam"):
        save(f"{label}/1.eml", mail("tom@example.org", f"some {label}"))
    assert pairs(tmp_path) == [("ham", "some ham"), ("spam", "some spam")]


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv"])
@pytest.mark.parametrize(
    "line",
    [
        "__label__{} {}",
        "__label__{}\t{}",
        "__label__{},{}",
        '__label__{},"{}"',
        "{1} __label__{0}",
        "__label__{};{}",
        "{1},__label__{0}",
        '"__label__{}","{}"',
    ],
)
def test_fasttext_labels_whatever_the_suffix_or_separator(save, name, line):
    rows = [("good", "fine, I think, on the whole"), ("bad", "I am sad about the end")] * 2
    found = pairs(save(name, "\n".join(line.format(*row) for row in rows)))
    assert [(label, text.strip()) for label, text in found] == rows


def test_a_comma_among_fasttext_labels_is_read_as_meant_or_refused_with_its_line(save):
    path = save("a.txt", "__label__good fine\n__label__good,__label__food tasty\n")
    assert pairs(path, several_labels=True) == [(("good",), "fine"), (("good", "food"), "tasty")]
    with pytest.raises(InputError, match=r"a\.txt:2 has 2 labels"):
        pairs(path)
    with pytest.raises(InputError, match=r"Line 2 .* 'good,food'"):
        pairs(save("a.txt", "__label__good fine\n__label__good,food tasty\n"))
