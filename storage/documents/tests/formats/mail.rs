//! Mailboxes, Outlook's messages, quotes, and files inside other files.

use std::io::{Cursor, Write};

use ragwell_documents::{Format, Found, discover};

use crate::{RAMP, fixture, parts, read, try_read};

const FIRST: &str = "The drill is on 13 April, and everyone meets at the north gate.";

fn mailbox() -> Vec<u8> {
    let message = |headers: &str, day: u8, text: &str| {
        format!(
            "From - Mon Mar  2 09:00:00 2026\nFrom: ana@example.org\nDate: {day} Mar 2026 09:00:00 +0000\n{headers}\n\n{text}\n\n"
        )
    };
    let reply = "It is now on 27 April.\n\nOn 2 March 2026, Ana wrote:\n> The drill is on 13 April, and\n> everyone meets at the north gate.";
    let messages = [
        message("Subject: Re: Drill\nIn-Reply-To: <1@x>", 5, reply),
        message("Subject: Posters", 3, ">From Monday they hang.\n\nTom wrote:\n> Are they ready?"),
        message("Subject: Drill\nMessage-ID: <1@x>", 2, FIRST),
        message("Subject: Secret\nX-Mozilla-Status: 0009", 4, "This was deleted."),
    ];
    messages.concat().into()
}

#[test]
fn a_mailbox_is_read_by_threads_and_a_quote_of_the_thread_is_dropped() {
    let expected = [
        ["message 3 of 2026-03-02, 1 of 2 in its thread", "Drill", FIRST],
        ["message 1 of 2026-03-05, 2 of 2 in its thread", "Re: Drill", "It is now on 27 April."],
        ["message 2 of 2026-03-03", "Posters", "From Monday they hang."],
        ["message 2 of 2026-03-03, quoted text", "Posters", "Are they ready?"],
    ];
    let windows = String::from_utf8(mailbox()).unwrap().replace('\n', "\r\n");
    for document in [read("a.mbox", mailbox()), read("Inbox", mailbox()), read("a.MBOX", windows)] {
        let last_lines =
            parts(&document).into_iter().map(|[place, title, text]| [place, title, text.lines().last().unwrap()]);
        assert_eq!(Vec::from_iter(last_lines), expected);
    }
}

#[test]
fn what_a_message_quotes_is_told_from_its_own_text_however_it_is_marked() {
    let bodies = [
        ("plain", "New.\n\nOn 2 March 2026 at 09:00, Ana <ana@example.org>\nwrote:\n> Old."),
        ("plain", "Am 2. März 2026 schrieb Ana:\n> Old.\n\nNew."),
        ("plain", "New.\n\n-----Original Message-----\nFrom: Ana\n\nOld."),
        ("plain", "New.\n\nOn 2 March 2026, Ana wrote:\nOld."),
        ("html", "<p>New.<hr><div><b>From:</b> Ana<br><b>Sent:</b> Monday</div><p>Old."),
        ("html", "<div>On 2 March, Ana wrote:</div><blockquote type=cite><p>Old.</blockquote><p>New."),
    ];
    for (kind, body) in bodies {
        let document = read("a.eml", format!("Subject: Drill\nContent-Type: text/{kind}; charset=utf-8\n\n{body}"));
        let found = parts(&document);
        assert_eq!(found[0], ["", "Drill", "New."], "{body}");
        assert!(found[1][0] == "quoted text" && found[1][2].ends_with("Old."), "{found:?}");
    }
    for own in [
        "In clause 4 the lawyer wrote:\nNo dogs.",
        "From: Euston\nDate: 3 May",
        "> 500 units\n>= 9 kg",
        "> Are dogs allowed?\nNo.",
    ] {
        assert_eq!(parts(&read("a.eml", format!("Subject: Drill\n\n{own}")))[0], ["", "Drill", own]);
    }
}

fn outlook() -> Vec<u8> {
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    // The property for the time of sending, at 09:00 on 2 March 2026.
    let sent = [&[0; 32][..], &[0x40, 0, 0x39, 0, 0, 0, 0, 0], &134_169_156_000_000_000_u64.to_le_bytes()].concat();
    let inner = "/__attach_version1.0_#00000001/__substg1.0_3701000D";
    let streams = [
        ("", "__properties_version1.0", sent),
        ("", "__substg1.0_0037001F", wide("Kühlraum")),
        ("", "__substg1.0_0C1A001F", wide("Ana")),
        ("", "__substg1.0_0C1F001F", wide("/O=EXCHANGE/CN=ANA")),
        ("", "__substg1.0_1000001E", b"Der K\xfchlraum schlie\xdft um f\xfcnf.\0".into()),
        ("/__attach_version1.0_#00000000", "__substg1.0_3707001F", wide("ramp.txt")),
        ("/__attach_version1.0_#00000000", "__substg1.0_37010102", RAMP.into()),
        (inner, "__properties_version1.0", vec![0; 24]),
        (inner, "__substg1.0_10090102", compressed_rtf::compress_rtf(r"{\rtf1\ansi Forwarded.\par}").unwrap()),
    ];
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    for (folder, name, bytes) in streams {
        file.create_storage_all(folder).unwrap();
        file.create_stream(format!("{folder}/{name}")).unwrap().write_all(&bytes).unwrap();
    }
    file.into_inner().into_inner()
}

#[test]
fn an_outlook_message_is_read_with_its_attachments() {
    let expected = [
        ["", "Kühlraum", "From: Ana\nDate: 2026-03-02T09:00:00Z\n\nDer Kühlraum schließt um fünf."],
        ["attachment ramp.txt", "", RAMP],
        ["attachment without a name", "", "Forwarded."],
    ];
    assert_eq!(parts(&read("a.msg", outlook())), expected);
}

#[test]
fn a_maildir_gives_its_messages_and_not_its_deleted_ones() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["", ".Sent", ".Trash"] {
        for state in ["cur", "new", "tmp"] {
            let path = folder.path().join(name).join(state);
            std::fs::create_dir_all(&path).unwrap();
            std::fs::write(path.join("1772442000.M1P2.dock:2,S"), "Subject: Drill\n\nText").unwrap();
        }
    }
    let files = Vec::from_iter(discover(folder.path()).into_iter().filter(|found| matches!(found, Found::File(..))));
    assert_eq!(files.len(), 4);
    assert!(files.iter().all(|found| matches!(found, Found::File(_, Format::Mail))));
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

#[test]
fn an_archive_gives_its_files_and_names_those_it_cannot_read() {
    let inner = zip(&[("FAQ.gz", &gzip(b"Tea is at four."))]);
    let members = [
        ("hr/dock.odt", &fixture("dock.odt")[..]),
        ("__MACOSX/._dock.odt", b"x"),
        (".env", b"x"),
        ("plan.dwg", b"\0\x01"),
        ("old.zip", &inner),
    ];
    let document = read("a.zip", zip(&members));
    let expected = [
        ["file hr/dock.odt", "hr/dock.odt > Dock", RAMP],
        ["file old.zip, file FAQ.gz", "old.zip > FAQ.gz", "Tea is at four."],
    ];
    assert_eq!(parts(&document), expected);
    assert!(document.gaps.len() == 1 && document.gaps[0].reason.starts_with("file plan.dwg: .dwg files"));

    let nested = (0..20).fold(inner, |bytes, _| zip(&[("a.zip", &bytes)]));
    assert!(read("a.zip", nested).gaps[0].reason.contains("nest deeper"));
}

#[test]
fn a_gzip_file_reads_as_what_it_holds() {
    assert_eq!(parts(&read("a.md.gz", gzip(b"# Dock\nTea."))), [["", "Dock", "Tea."]]);
    assert_eq!(parts(&read("changelog.Debian.gz", gzip(b"Tea."))), [["", "", "Tea."]]);
    assert!(try_read("a.txt.gz", &gzip(RAMP.as_bytes())[..30], None).unwrap_err().to_string().contains("damaged"));
}

pub fn samples() -> Vec<(&'static str, Vec<u8>)> {
    vec![("a.mbox", mailbox()), ("a.msg", outlook()), ("a.eml", fixture("dock.eml"))]
}
