//! Downloads from a mock hub on loopback, with one fault at a time.

mod mock_hub;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use mock_hub::{COMMIT, Reply, Repository, Request, Server};
use ragwell_weights::base::{BaseModel, Files};
use ragwell_weights::hub::{Hub, OnDownload};
use ragwell_weights::manifest::Manifest;
use tempfile::TempDir;

const NAME: &str = "owner/model";
const DEFAULT: &str = "sentence-transformers/all-MiniLM-L6-v2";
const WEIGHTS: &str = "model.safetensors";
const CONFIG: &str = r#"{"model_type": "bert"}"#;
const LOGIN_PAGE: &str = "\n<!DOCTYPE html><html><body>Please log in</body></html>";
const MODULES: &str = r#"[{"path": ""}, {"path": "1_Pooling"}, {"path": "2_Dense"}, {"path": "3_Normalize"}]"#;
const OTHER_COMMIT: &str = "2222222222222222222222222222222222222222";
const HOUR: Duration = Duration::from_secs(3600);
const SHORT_TIMEOUT: Duration = Duration::from_millis(400);

#[derive(Debug, thiserror::Error)]
#[error("cancelled")]
struct Cancelled;

/// A mock hub, and a client of it with an empty cache.
struct Fixture {
    server: Server,
    hub: Hub,
    cache: TempDir,
}

impl Fixture {
    fn new(respond: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let server = Server::start(respond);
        let cache = tempfile::tempdir().unwrap();
        let hub = Hub {
            cache: cache.path().into(),
            endpoint: server.address.clone(),
            token: Some("secret".into()),
            offline: false,
            stall_timeout: Duration::from_secs(20),
            retries: 2,
            backoff: Duration::from_millis(1),
        };
        Self { server, hub, cache }
    }

    fn serving(repository: Repository) -> Self {
        Self::new(move |request| repository.reply(request))
    }

    /// Serves `model()`, with `fault` applied to each reply to a `method` request for `file`.
    fn with_fault(
        method: &'static str,
        file: &'static str,
        fault: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |request| {
            let reply = model().reply(request);
            if request.is(method, file) { fault(request, reply) } else { reply }
        })
    }

    fn fetch_with(&self, progress: OnDownload) -> Result<PathBuf> {
        self.hub.folder(NAME, |_| Ok(()), progress)
    }

    fn fetch(&self, name: &str) -> Result<PathBuf> {
        self.hub.folder(name, |_| Ok(()), &|_, _, _| Ok(()))
    }

    fn path(&self, file: &str) -> PathBuf {
        self.cache.path().join("models").join(NAME).join(file)
    }

    fn write(&self, file: &str, contents: &str) {
        std::fs::create_dir_all(self.path("")).unwrap();
        std::fs::write(self.path(file), contents).unwrap();
    }

    /// The folder as ragwell 0.1 completed it, with weights that the hub no longer has.
    fn write_outdated_folder(&self) {
        self.write("config.json", CONFIG);
        self.write("tokenizer.json", "{}");
        self.write(WEIGHTS, "old weights");
        self.write(".complete", "");
    }

    /// Writes such a folder for `DEFAULT`, and returns it.
    fn write_outdated_default(&self) -> PathBuf {
        self.write_outdated_folder();
        let folder = self.cache.path().join("models").join(DEFAULT);
        std::fs::create_dir_all(folder.parent().unwrap()).unwrap();
        std::fs::rename(self.path(""), &folder).unwrap();
        folder
    }

    fn date_failed_top_up(&self, time: SystemTime) {
        let marker = std::fs::File::options().write(true).open(self.path(".top-up-failed")).unwrap();
        marker.set_modified(time).unwrap();
    }

    #[track_caller]
    fn assert_downloads(&self) {
        let folder = self.fetch(NAME).unwrap();
        assert_eq!(read(&folder.join("config.json")), CONFIG);
        assert_eq!(read(&folder.join(WEIGHTS)), weights());
    }

    #[track_caller]
    fn assert_fails(&self, words: &str) {
        let message = format!("{:#}", self.fetch(NAME).unwrap_err());
        assert!(message.contains(words), "{message}");
        assert!(!self.path(WEIGHTS).exists() && !self.path(".complete").exists());
    }

    /// Where each GET of the weights was to start.
    fn offsets(&self) -> Vec<usize> {
        self.server.requests().iter().filter(|request| request.is("GET", WEIGHTS)).map(Request::offset).collect()
    }

    fn manifest(&self) -> Vec<String> {
        let manifest = Manifest::at_hand(NAME, "", &self.hub).unwrap().unwrap();
        manifest.entries.into_iter().map(|entry| entry.name).collect()
    }
}

/// 4,000 bytes that never repeat, so that a part in the wrong place shows.
fn weights() -> String {
    (1000..2000).map(|number: u32| number.to_string()).collect()
}

fn model() -> Repository {
    Repository::default().with("config.json", CONFIG).with("tokenizer.json", "{}").with(WEIGHTS, &weights())
}

fn model_with_modules() -> Repository {
    model()
        .with("modules.json", MODULES)
        .with("config_sentence_transformers.json", "{}")
        .with("special_tokens_map.json", "{}")
        .with("added_tokens.json", "{}")
        .with("1_Pooling/config.json", "{}")
        .with("2_Dense/config.json", "{}")
        .with("2_Dense/model.safetensors", "dense")
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn cancel_at_1000_bytes(_: &str, done: u64, _: u64) -> Result<()> {
    ensure!(done < 1000, Cancelled);
    Ok(())
}

#[test]
fn a_complete_model_needs_no_request() {
    let fixture = Fixture::serving(model());
    fixture.assert_downloads();
    let requests = fixture.server.requests().len();
    fixture.assert_downloads();
    assert_eq!(fixture.server.requests().len(), requests);
    assert!(!fixture.path(".partial").exists());
}

#[test]
fn a_refused_config_stops_the_download() {
    let fixture = Fixture::serving(model());
    let error = fixture.hub.folder(NAME, |_| Err(Cancelled.into()), &|_, _, _| Ok(())).unwrap_err();
    assert!(error.is::<Cancelled>());
    let requests = fixture.server.requests();
    assert!(requests.iter().all(|request| request.file() == "config.json"));
    assert_eq!(fixture.hub.config(NAME, &|_, _, _| Ok(())).unwrap()["model_type"], "bert");
    assert_eq!(fixture.server.requests().len(), requests.len());
}

#[test]
fn a_stalled_body_times_out_and_resumes() {
    let stall_once = |request: &Request, reply: Reply| if request.is_first { reply.stall_after(1000) } else { reply };
    let mut fixture = Fixture::with_fault("GET", WEIGHTS, stall_once);
    fixture.hub.stall_timeout = SHORT_TIMEOUT;
    let start = Instant::now();
    fixture.assert_downloads();
    assert!(start.elapsed() < Duration::from_secs(10));
    assert_eq!(fixture.offsets(), [0, 1000]);
}

#[test]
fn a_body_that_never_comes_names_the_timeout() {
    let mut fixture = Fixture::with_fault("GET", WEIGHTS, |_, reply| reply.stall_after(0));
    fixture.hub.stall_timeout = SHORT_TIMEOUT;
    fixture.hub.retries = 1;
    fixture.assert_fails("HF_HUB_DOWNLOAD_TIMEOUT");
}

#[test]
fn a_slow_body_may_take_longer_than_the_timeout() {
    let mut fixture = Fixture::with_fault("GET", WEIGHTS, |_, reply| reply.slowly());
    fixture.hub.stall_timeout = SHORT_TIMEOUT;
    fixture.assert_downloads();
    assert_eq!(fixture.offsets(), [0]);
}

#[test]
fn retries_do_not_run_out_while_the_file_grows() {
    let fixture = Fixture::with_fault("GET", WEIGHTS, |_, reply| reply.close_after(800));
    fixture.assert_downloads();
    assert_eq!(fixture.offsets(), [0, 800, 1600, 2400, 3200]);
}

#[test]
fn a_short_body_without_a_length_or_a_checksum_is_noticed() {
    let fixture = Fixture::new(|request| {
        let reply = model().reply(request).header("etag", "\"opaque\"");
        if request.is("GET", WEIGHTS) { reply.without("content-length").close_after(3000) } else { reply }
    });
    fixture.assert_downloads();
    assert_eq!(fixture.offsets(), [0, 3000]);
}

#[test]
fn a_server_that_ignores_or_refuses_a_range_sends_the_file_again() {
    for status in [200, 206, 416] {
        let fixture = Fixture::with_fault("GET", WEIGHTS, move |request, reply| {
            if request.is_first {
                return reply.close_after(1000);
            }
            if request.offset() == 0 {
                return reply;
            }
            Reply::new(status).body(&weights()).header("content-range", "bytes 7-3999/4000")
        });
        fixture.assert_downloads();
        let expected = if status == 200 { vec![0, 1000] } else { vec![0, 1000, 0] };
        assert_eq!(fixture.offsets(), expected);
    }
}

#[test]
fn a_cancelled_download_resumes_in_the_next_run() {
    let fixture = Fixture::with_fault(
        "GET",
        WEIGHTS,
        |request, reply| {
            if request.is_first { reply.stall_after(1000) } else { reply }
        },
    );
    assert!(fixture.fetch_with(&cancel_at_1000_bytes).unwrap_err().is::<Cancelled>());
    fixture.assert_downloads();
    assert_eq!(fixture.offsets(), [0, 1000]);
    assert_eq!(fixture.server.count("GET", "tokenizer.json"), 1);
}

#[test]
fn what_an_earlier_run_fetched_from_another_commit_is_dropped() {
    let earlier = model().with("config.json", "{}").with("added_tokens.json", "{}").with(WEIGHTS, &"x".repeat(4000));
    let mut fixture = Fixture::new(move |request| {
        let reply = earlier.reply(request).header("x-repo-commit", OTHER_COMMIT);
        if request.is("GET", WEIGHTS) { reply.stall_after(1000) } else { reply }
    });
    assert!(fixture.fetch_with(&cancel_at_1000_bytes).unwrap_err().is::<Cancelled>());
    assert!(fixture.path("added_tokens.json").exists());

    fixture.server = Server::start(|request| model().reply(request));
    fixture.hub.endpoint = fixture.server.address.clone();
    fixture.assert_downloads();
    assert_eq!(fixture.offsets(), [0]);
    assert!(!fixture.path("added_tokens.json").exists());
}

#[test]
fn a_stall_and_a_pause_can_be_cancelled() {
    let stalled = Fixture::with_fault("GET", WEIGHTS, |_, reply| reply.stall_after(0));
    let paused = Fixture::with_fault("GET", WEIGHTS, |_, _| Reply::new(429).header("retry-after", "20"));
    for fixture in [stalled, paused] {
        let reports = Cell::new(0);
        let cancel_while_waiting = |_: &str, _: u64, _: u64| -> Result<()> {
            reports.set(reports.get() + fixture.offsets().len());
            ensure!(reports.get() < 3, Cancelled);
            Ok(())
        };
        let start = Instant::now();
        assert!(fixture.fetch_with(&cancel_while_waiting).unwrap_err().is::<Cancelled>());
        assert!(start.elapsed() < Duration::from_secs(10));
    }
}

#[test]
fn two_downloads_at_once_fetch_the_weights_once() {
    let fixture = Fixture::with_fault("GET", WEIGHTS, |_, reply| reply.slowly());
    std::thread::scope(|scope| {
        scope.spawn(|| fixture.assert_downloads());
        fixture.assert_downloads();
    });
    assert_eq!(fixture.offsets(), [0]);
}

#[test]
fn a_rate_limit_is_waited_out() {
    let fixture = Fixture::with_fault("GET", WEIGHTS, |request, reply| {
        if request.is_first { Reply::new(429).header("retry-after", "1") } else { reply }
    });
    let start = Instant::now();
    fixture.assert_downloads();
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_long_wait_is_left_to_the_user() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    for (name, value) in [("retry-after", date), ("ratelimit", "\"resolvers\";r=0;t=3600".to_string())] {
        let fixture = Fixture::with_fault("GET", WEIGHTS, move |_, _| Reply::new(429).header(name, &value));
        fixture.assert_fails("try again in 3");
        assert_eq!(fixture.offsets(), [0]);
    }
}

#[test]
fn a_failing_head_is_retried_and_nothing_is_fetched_unchecked() {
    let fixture = Fixture::with_fault("HEAD", WEIGHTS, |_, _| Reply::new(503));
    fixture.assert_fails("503");
    assert_eq!(fixture.server.count("HEAD", WEIGHTS), 3);
    assert_eq!(fixture.server.count("GET", WEIGHTS), 0);

    let fail_once = |request: &Request, reply: Reply| if request.is_first { Reply::new(500) } else { reply };
    Fixture::with_fault("HEAD", WEIGHTS, fail_once).assert_downloads();
}

#[test]
fn a_renamed_repository_keeps_the_token_and_storage_never_sees_it() {
    let storage = Server::start(|request| {
        let reply = model().reply(request).without("x-repo-commit").header("etag", &"0".repeat(64));
        if request.is_first { reply.body(&"x".repeat(4000)) } else { reply }
    });
    let storage_address = storage.address.clone();
    let fixture = Fixture::new(move |request| {
        if request.header("authorization") != Some("Bearer secret") {
            return Reply::new(401);
        }
        if let Some(rest) = request.path.strip_prefix("/owner/model/") {
            // One redirect is relative, and the next is absolute within the origin.
            return Reply::new(307).header("location", &format!("/owner/second/{rest}")).body("Moved");
        }
        if let Some(rest) = request.path.strip_prefix("/owner/second/") {
            let host = request.header("host").unwrap();
            return Reply::new(307).header("location", &format!("http://{host}/owner/third/{rest}"));
        }
        if request.file() != WEIGHTS {
            return model().reply(request);
        }
        Reply::new(302)
            .header("location", &format!("{storage_address}{}", request.path))
            .header("x-linked-etag", &mock_hub::etag(WEIGHTS, &weights()))
            .header("x-linked-size", "4000")
    });
    fixture.assert_downloads();
    // The first copy was damaged, which only the tag on the redirect could show.
    assert_eq!(storage.count("GET", WEIGHTS), 2);
    assert!(storage.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn a_redirect_loop_ends() {
    Fixture::new(|request| Reply::new(307).header("location", &request.path)).assert_fails("redirected more than");
}

#[test]
fn damaged_weights_are_refused_under_a_weak_tag_too() {
    let fixture = Fixture::new(|request| {
        let reply = model().reply(request);
        if request.file() != WEIGHTS {
            return reply;
        }
        reply.header("etag", &format!("W/{}", mock_hub::etag(WEIGHTS, &weights()))).body(&"x".repeat(4000))
    });
    fixture.assert_fails("checksum");
    assert_eq!(fixture.offsets(), [0, 0]);
}

#[test]
fn a_damaged_small_file_is_fetched_again() {
    let fixture = Fixture::with_fault("GET", "config.json", |request, reply| {
        if request.is_first { reply.body(&CONFIG.replace("bert", "bart")) } else { reply }
    });
    fixture.assert_downloads();
}

#[test]
fn a_small_file_that_is_damaged_the_same_way_twice_is_refused() {
    let fixture = Fixture::with_fault("GET", "config.json", |_, reply| reply.body(&CONFIG.replace("bert", "bart")));
    fixture.assert_fails("checksum");
    assert!(!fixture.path("config.json").exists());
}

#[test]
fn a_mirror_may_have_its_own_tags_or_none() {
    let own_tag = |_: &Request, reply: Reply| reply.header("etag", &"a".repeat(40)).without("x-repo-commit");
    Fixture::with_fault("HEAD", "config.json", own_tag).assert_downloads();
    Fixture::new(|request| model().reply(request).without("etag").without("x-repo-commit").without("x-error-code"))
        .assert_downloads();
}

#[test]
fn a_login_page_is_never_kept() {
    let cases = [
        ("config.json", "text/html; charset=utf-8", "{}"),
        ("config.json", "text/plain", LOGIN_PAGE),
        ("tokenizer.json", "text/plain", "Please log in"),
        ("chat_template.jinja", "text/plain", LOGIN_PAGE),
        (WEIGHTS, "application/octet-stream", LOGIN_PAGE),
    ];
    for (file, kind, page) in cases {
        let fixture = Fixture::new(move |request| {
            if request.file() == file {
                return Reply::new(200).header("content-type", kind).body(page);
            }
            model().reply(request)
        });
        fixture.assert_fails("log in to the network");
        assert!(!fixture.path(file).exists(), "{file}");
    }
}

#[test]
fn a_poisoned_config_heals() {
    for poison in [LOGIN_PAGE, r#"{"error": "log in"}"#] {
        let fixture = Fixture::serving(model());
        fixture.write("config.json", poison);
        fixture.write("generation_config.json", poison);
        assert_eq!(fixture.hub.config(NAME, &|_, _, _| Ok(())).unwrap()["model_type"], "bert");
        fixture.assert_downloads();
        assert!(!fixture.path("generation_config.json").exists());
    }
}

#[test]
fn a_poisoned_complete_folder_heals_and_keeps_its_weights() {
    let fixture = Fixture::serving(model());
    fixture.write_outdated_folder();
    for file in ["config.json", "tokenizer.json", "chat_template.jinja"] {
        fixture.write(file, LOGIN_PAGE);
    }
    fixture.fetch(NAME).unwrap();
    assert_eq!(read(&fixture.path("config.json")), CONFIG);
    assert_eq!(read(&fixture.path("tokenizer.json")), "{}");
    assert!(!fixture.path("chat_template.jinja").exists());
    assert_eq!(read(&fixture.path(WEIGHTS)), "old weights");
}

#[test]
fn only_a_missing_entry_means_that_an_optional_file_is_absent() {
    let cases =
        [(404, "RevisionNotFound", "no such revision"), (404, "RepoNotFound", "private"), (403, "GatedRepo", "gated")];
    for (status, code, words) in cases {
        let refuse = move |_: &Request, _: Reply| Reply::new(status).header("x-error-code", code);
        Fixture::with_fault("HEAD", "tokenizer_config.json", refuse).assert_fails(words);
    }
    Fixture::new(|_| Reply::new(404)).assert_fails("no config.json");
}

#[test]
fn a_named_revision_is_resolved_once_and_has_its_own_folder() {
    let fixture = Fixture::serving(model());
    fixture.write_outdated_folder();
    let folder = fixture.fetch("owner/model@refs/pr/1").unwrap();
    assert!(folder.ends_with(NAME));
    assert_eq!(read(&folder.join(WEIGHTS)), weights());
    assert_eq!(read(&fixture.path(WEIGHTS)), "old weights");
    let requests = fixture.server.requests();
    assert_eq!(requests[0].path, "/owner/model/resolve/refs%2Fpr%2F1/config.json");
    assert!(requests[1..].iter().all(|request| request.path.contains(COMMIT)));
}

#[test]
fn a_default_model_comes_from_its_pinned_commit_if_the_mirror_has_it() {
    let fixture = Fixture::new(|request| model().reply(request).header("x-repo-commit", request.revision()));
    fixture.fetch(DEFAULT).unwrap();
    assert!(fixture.server.requests().iter().all(|request| request.revision().len() == COMMIT.len()));
}

#[test]
fn a_mirror_with_only_main_supplies_any_model_but_no_other_revision() {
    let refusals: [fn(&Request) -> Reply; 4] = [
        |_| Reply::new(404),
        |_| Reply::new(404).header("x-error-code", "RevisionNotFound"),
        |_| Reply::new(403),
        |request| model().reply(request),
    ];
    for refuse in refusals {
        let fixture = Fixture::new(
            move |request| {
                if request.revision() == "main" { model().reply(request) } else { refuse(request) }
            },
        );
        assert!(fixture.fetch(&format!("{DEFAULT}@{OTHER_COMMIT}")).is_err());
        assert!(fixture.server.requests().iter().all(|request| request.revision() == OTHER_COMMIT));
        for name in [DEFAULT, NAME, "owner/model@main"] {
            assert_eq!(read(&fixture.fetch(name).unwrap().join(WEIGHTS)), weights());
        }
    }
}

#[test]
fn a_failing_mirror_is_not_taken_to_lack_the_pin() {
    let fixture =
        Fixture::new(|request| if request.revision() == "main" { model().reply(request) } else { Reply::new(503) });
    let message = format!("{:#}", fixture.fetch(DEFAULT).unwrap_err());
    assert!(message.contains("503"), "{message}");
    assert!(fixture.server.requests().iter().all(|request| request.revision() != "main"));
}

#[test]
fn a_mirror_whose_main_moves_during_the_download_is_noticed() {
    let fixture = Fixture::new(|request| {
        if request.revision() != "main" {
            return Reply::new(404);
        }
        let reply = model().reply(request);
        if request.file() == WEIGHTS { reply.header("x-repo-commit", OTHER_COMMIT) } else { reply }
    });
    fixture.assert_fails(&format!("from commit {OTHER_COMMIT}, and not from {COMMIT}"));
}

#[test]
fn modules_are_fetched_and_listed_in_the_manifest() {
    let fixture = Fixture::serving(model_with_modules().with("vocab.txt", "unused"));
    fixture.assert_downloads();
    let mut listed = fixture.manifest();
    listed.sort();
    assert_eq!(listed, model_with_modules().names());
    assert_eq!(fixture.server.count("HEAD", "vocab.txt"), 0);
}

#[test]
fn a_module_s_path_must_be_one_folder_name() {
    for path in ["..", "../other", "/absolute", "two/levels", ".partial"] {
        let modules = format!(r#"[{{"path": "{path}"}}]"#);
        Fixture::serving(model().with("modules.json", &modules)).assert_fails("not a plain folder name");
    }
}

#[test]
fn a_vocabulary_stands_in_for_tokenizer_json() {
    let bare = Repository::default().with("config.json", CONFIG).with(WEIGHTS, &weights()).with("vocab.json", "{}");
    Fixture::serving(bare.clone()).assert_fails("no tokenizer.json");

    let word_piece = Fixture::serving(bare.clone().with("vocab.txt", "<s>"));
    word_piece.assert_downloads();
    assert_eq!(word_piece.manifest(), ["config.json", "vocab.txt", WEIGHTS]);

    let bpe = Fixture::serving(bare.with("merges.txt", "a b").with("vocab.txt", "<s>"));
    bpe.assert_downloads();
    assert_eq!(bpe.manifest(), ["config.json", "vocab.json", "merges.txt", WEIGHTS]);
}

#[test]
fn an_outdated_folder_is_topped_up_once_and_stays_the_same_model() {
    let fixture = Fixture::serving(model_with_modules().with("chat_template.jinja", "newer"));
    fixture.write_outdated_folder();
    fixture.fetch(NAME).unwrap();
    assert_eq!(fixture.manifest().len(), model_with_modules().names().len());
    assert_eq!(read(&fixture.path(WEIGHTS)), "old weights");
    assert!(!fixture.path("chat_template.jinja").exists());
    let requests = fixture.server.requests().len();
    fixture.fetch(NAME).unwrap();
    assert_eq!(fixture.server.requests().len(), requests);
}

#[test]
fn an_outdated_folder_works_offline_and_when_the_hub_is_down() {
    let mut fixture = Fixture::new(|_| Reply::new(503));
    fixture.write_outdated_folder();
    fixture.hub.offline = true;
    fixture.fetch(NAME).unwrap();
    assert!(fixture.server.requests().is_empty());
    assert_eq!(fixture.manifest(), ["config.json", "tokenizer.json", WEIGHTS]);

    fixture.hub.offline = false;
    fixture.fetch(NAME).unwrap();
    assert_eq!(fixture.server.requests().len(), 1);
}

#[test]
fn a_top_up_that_is_cancelled_or_fails_is_finished_later() {
    let fixture = Fixture::new(|request| {
        let fails = request.is("GET", "2_Dense/model.safetensors") && request.is_first;
        if fails { Reply::new(403) } else { model_with_modules().reply(request) }
    });
    fixture.write_outdated_folder();
    assert!(fixture.fetch_with(&|_, _, _| Err(Cancelled.into())).unwrap_err().is::<Cancelled>());
    fixture.fetch(NAME).unwrap();
    assert!(!fixture.path("modules.json").exists());
    fixture.date_failed_top_up(SystemTime::now() - HOUR * 25);
    fixture.fetch(NAME).unwrap();
    assert_eq!(read(&fixture.path("modules.json")), MODULES);
    assert_eq!(read(&fixture.path("2_Dense/model.safetensors")), "dense");
}

#[test]
fn a_failed_top_up_waits_a_day_unless_the_clock_is_set_back_or_a_file_is_damaged() {
    let fixture = Fixture::new(|_| Reply::new(503));
    fixture.write_outdated_folder();
    let requests_after_fetch = || {
        fixture.fetch(NAME).unwrap();
        fixture.server.requests().len()
    };
    assert_eq!(requests_after_fetch(), 1);
    fixture.date_failed_top_up(SystemTime::now() - HOUR * 23);
    assert_eq!(requests_after_fetch(), 1);
    fixture.date_failed_top_up(SystemTime::now() - HOUR * 25);
    assert_eq!(requests_after_fetch(), 2);
    assert_eq!(requests_after_fetch(), 2);
    fixture.date_failed_top_up(SystemTime::now() + HOUR);
    assert_eq!(requests_after_fetch(), 3);
    fixture.write("tokenizer.json", LOGIN_PAGE);
    assert_eq!(requests_after_fetch(), 4);
}

#[test]
fn an_outdated_default_is_topped_up_only_if_it_is_damaged() {
    let sound = Fixture::serving(model());
    sound.write_outdated_default();
    sound.fetch(DEFAULT).unwrap();
    assert!(sound.server.requests().is_empty());

    let damaged = Fixture::serving(model());
    let folder = damaged.write_outdated_default();
    std::fs::write(folder.join("tokenizer.json"), LOGIN_PAGE).unwrap();
    damaged.fetch(DEFAULT).unwrap();
    assert_eq!(read(&folder.join("tokenizer.json")), "{}");
    assert_eq!(read(&folder.join(WEIGHTS)), "old weights");
}

#[test]
fn a_gguf_file_is_fetched_once_by_its_hub_name_and_a_mistyped_path_is_not_asked_for() {
    let fixture = Fixture::serving(Repository::default().with("chat-q8_0.gguf", "GGUF weights"));
    let locate = |name| BaseModel::locate(name, &fixture.hub, &|_, _, _| Ok(()));
    let name = "owner/model/chat-q8_0.gguf";
    assert!(BaseModel::needs_fetching(name, &fixture.hub));
    for _ in 0..2 {
        let Files::Gguf(path) = locate(name).unwrap().files else { panic!("it is taken for a folder") };
        assert_eq!(std::fs::read_to_string(path).unwrap(), "GGUF weights");
    }
    assert_eq!(fixture.server.count("GET", "chat-q8_0.gguf"), 1);
    assert!(BaseModel::is_at_hand(name, &fixture.hub));
    assert!(format!("{:#}", locate("owner/model/other.gguf").unwrap_err()).contains("the hub has no other.gguf"));

    let asked = fixture.server.requests().len();
    for path in ["src/hub/chat.gguf", "/srv/models/chat.gguf", "models/chat.gguf"] {
        assert!(format!("{:#}", locate(path).unwrap_err()).contains("there is no such file"), "{path}");
    }
    assert_eq!(fixture.server.requests().len(), asked);
}
