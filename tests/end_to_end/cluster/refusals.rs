//! What cannot work says why, at once.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;

use super::*;

const EVAL: [&str; 3] = ["eval", "lesson.jsonl", "--limit=1"];

fn desk() -> Desk {
    let desk = Desk::with_toy_model();
    desk.write_lesson("lesson.jsonl", "aft");
    desk
}

#[test]
fn wrong_settings_a_missing_role_and_a_server_that_is_gone() {
    let mut desk = desk();
    desk.assert_fails(&["worker"], 2, &["cluster.url"]);
    desk.assert_fails(&["worker", "--roles=cook"], 2, &["`cook` is not a role"]);
    desk.assert_fails(&["worker", "--set=cluster.url=http://127.0.0.1"], 2, &["like nats://host:4222"]);
    let told = desk.run(&["status", "--set=cluster.url=nats://me:secret@127.0.0.1"], "");
    assert!(told.status.code() == Some(2) && !format!("{told:?}").contains("secret"), "{told:?}");

    let mut nats = Nats::start(&mut desk, &[]);
    let _writer = desk.worker(&["--roles=writer"]);
    desk.assert_fails(&EVAL, 1, &["offers the role `generator`", "ragwell worker --roles generator"]);
    nats.process = None;
    for arguments in [&EVAL[..], &["worker"]] {
        desk.assert_fails(arguments, 1, &["cannot reach the NATS server", &nats.port]);
    }
    assert!(text(&desk.json_with_status(&["status"], 1)["cluster_error"]).contains("cannot reach"));
}

#[test]
fn a_password_and_certificates_are_checked() {
    let mut desk = desk();
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
    let script = format!(
        "openssl req -x509 {key} -subj /CN=ca -keyout ca.key -out ca.crt &&
         openssl req -x509 {key} -subj /CN=nats -CA ca.crt -CAkey ca.key -keyout tls.key -out tls.crt \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    );
    assert!(Command::new("sh").args(["-c", &script]).current_dir(desk.path("")).output().unwrap().status.success());
    desk.write("right", "\u{feff}open sesame\r\n");
    desk.write("wrong", "open barley\n");
    let guards = [
        "--user=me",
        "--pass=open sesame",
        "--tlsverify",
        "--tlscacert=ca.crt",
        "--tlscert=tls.crt",
        "--tlskey=tls.key",
    ];
    let _nats = Nats::start(&mut desk, &guards);
    let files =
        [("password_file", "right"), ("tls_ca", "ca.crt"), ("tls_certificate", "tls.crt"), ("tls_key", "tls.key")];
    let files = files.map(|(key, name)| format!("--set=cluster.{key}={}", desk.path(name).display()));
    desk.options.extend(files.into_iter().chain(["--set=cluster.user=me".into()]));

    desk.assert_fails(&["worker", "--set=cluster.password_file=wrong"], 1, &["refused the credentials"]);
    desk.assert_fails(&["worker", "--set=cluster.password_file=gone"], 1, &["gone", "`cluster.password_file`"]);
    desk.assert_fails(&["worker", "--set=cluster.tls_ca=tls.key"], 1, &["`cluster.tls_ca`"]);
    desk.assert_fails(
        &["worker", "--set=cluster.tls_certificate=", "--set=cluster.tls_key="],
        1,
        &["`cluster.tls_certificate`"],
    );
    let _worker = desk.worker(&["--roles=generator"]);
    assert_eq!(desk.json(&EVAL)["count"], 1);
}

#[test]
fn a_worker_of_another_model_or_version_gets_no_job() {
    let mut desk = desk();
    let nats = Nats::start(&mut desk, &[]);
    desk.options.push("--set=cluster.lease_seconds=60".into());
    let qwen = format!("--model={}", fixture("reference/qwen2"));
    let own = desk.options.clone();
    desk.options.retain(|option| !option.starts_with("--model"));
    let other = desk.worker(&["--roles=generator", &qwen]);
    desk.options = own;
    desk.assert_fails(&EVAL, 1, &["is refused", "its `model` is", "qwen2"]);
    assert!(desk.workers()[0]["state"] == "refused" && desk.workers()[0]["jobs"] == 0);
    other.signal("TERM");

    // What a later version might put into the leases' bucket.
    let mut server = TcpStream::connect(format!("127.0.0.1:{}", nats.port)).unwrap();
    let put = |key: &str| format!("PUB $KV.ragwell_leases.{key} 14\r\n{{\"protocol\":9}}\r\n");
    write!(server, "CONNECT {{}}\r\n{}{}PING\r\n", put("worker.later"), put("post.embedder")).unwrap();
    assert!(BufReader::new(server).lines().any(|line| line.unwrap() == "PONG"));
    desk.assert_fails(&["worker", "--roles=embedder"], 1, &["this worker is refused", "another version"]);
    let later = desk.workers().into_iter().find(|one| one["name"] == "later").unwrap();
    assert!(later["state"] == "refused" && text(&later["reason"]).contains("another version"), "{later}");
}
