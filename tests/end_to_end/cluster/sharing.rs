//! Workers give what one machine gives.

use super::*;

#[test]
fn workers_that_are_sent_the_model_train_the_same_adapter_through_every_stage_and_answer_with_it() {
    let mut desk = Desk::with_toy_model();
    let _nats = Nats::start(&mut desk, &[]);
    copy_model(&fixture("reference/llama"), &desk.path("toy"), |_| ());
    desk.options.retain(|option| !option.starts_with("--model"));
    let settings = [
        "model=toy",
        "sft.batch=11",
        "train.max_steps=8",
        "context.sample_tokens=6",
        "dapo.sample_tokens=6",
        "cream.sample_tokens=6",
    ];
    desk.options.extend(settings.map(|setting| format!("--set={setting}")));
    desk.write_lesson("lesson.jsonl", "aft");
    let train = ["train", "--data=lesson.jsonl", "--stages=sft,context,dapo,cream"];
    let _workers = [(); 2].map(|()| desk.worker(&["--roles=Trainer, generator"]));

    let adapter = desk.json(&train)["adapter"].clone();
    assert_eq!((adapter.clone(), desk.losses()), desk.alone(&train));
    assert!(
        desk.losses().last().unwrap()[0] == "cream" && desk.workers().iter().all(|one| number(&one["jobs"]) > 20.0)
    );

    desk.json(&["adapters", "use", text(&adapter)]);
    let answers = |option: &str| {
        desk.json(&["eval", "lesson.jsonl", "--limit=20", "--predictions=out", option]);
        std::fs::read_to_string(desk.path("out")).unwrap()
    };
    assert_eq!(answers("--seed=0"), answers("--set=cluster.url="));
    assert_ne!(answers("--seed=0"), answers("--adapter=base"));
}

#[test]
fn a_gpu_s_share_of_a_step_changes_the_losses_only_by_rounding() {
    let mut desk = Desk::with_toy_model();
    let _nats = Nats::start(&mut desk, &[]);
    let settings = ["train.kernels=bf16", "train.max_steps=4", "sft.batch=7", "dapo.prompts=4", "dapo.sample_tokens=6"];
    desk.options.extend(settings.map(|setting| format!("--set={setting}")));
    desk.options.push("--set=cluster.roles=trainer".into());
    // Answers of unequal lengths, so that a mean of the workers' means would be another loss.
    let row = |n: usize| json!({ "question": format!("Locker {n}?"), "answers": ["aft ".repeat(1 + n % 3)], "contexts": ["Aft."] });
    desk.write_rows("lesson.jsonl", (0..40).map(row));
    let train = ["train", "--data=lesson.jsonl", "--stages=sft,dapo"];
    let _workers = [(); 2].map(|()| desk.worker(&["--roles=trainer"]));
    desk.json(&train);
    let (spread, (_, alone)) = (desk.losses(), desk.alone(&train));
    for (spread, alone) in spread.iter().zip(&alone[..4]) {
        assert!((number(&spread[2]) / number(&alone[2]) - 1.0).abs() < 1e-3, "{spread} {alone}");
    }
    assert!(spread.len() >= 4 && desk.workers().iter().all(|one| number(&one["jobs"]) > 0.0));
}

#[test]
fn images_and_their_vectors_reach_the_workers_and_a_damaged_one_costs_only_its_own_prompt() {
    let mut desk = Desk::with_toy_model();
    let _nats = Nats::start(&mut desk, &[]);
    let settings =
        [format!("vision.model={}", fixture("reference/smolvlm")), "vision.size=32".into(), "train.max_steps=3".into()];
    desk.options.extend(settings.map(|setting| format!("--set={setting}")));
    let row = |n: usize| {
        let (name, answer) = [("circle.png", "o"), ("triangle.png", "v")][n % 2];
        desk.write(
            &format!("{n}.png"),
            [std::fs::read(fixture(&format!("pictures/{name}"))).unwrap(), vec![n as u8]].concat(),
        );
        json!({ "question": "Which?", "answers": [answer], "images": [format!("{n}.png")] })
    };
    desk.write_rows("rows.jsonl", Vec::from_iter((0..30).map(row)));
    let (train, _worker) = (["train", "--data=rows.jsonl"], desk.worker(&[]));
    let adapter = desk.json(&train)["adapter"].clone();
    assert_eq!((adapter.clone(), desk.losses()), desk.alone(&train));
    let ask = |option| desk.json(&["ask", "Which?", "--image=1.png", "--adapter", text(&adapter), option]);
    let (there, here) = (ask("--seed=0"), ask("--set=cluster.url="));
    assert!(there["answer"] == here["answer"] && there["adapter"] == adapter, "{there} {here}");

    // The coordinator has encoded only the images that it trains on.
    let vectors = std::fs::read_dir(desk.path("data/features/files")).unwrap().map(|file| file.unwrap().path());
    std::fs::write(vectors.min().unwrap(), "damaged").unwrap();
    // Under another name, neither the server nor the worker has a sound copy.
    let settings = ["cluster.name=other", "sft.batch=8", "sft.align_weight=0", "sft.modal_weight=0"];
    desk.options.extend(settings.map(|setting| format!("--set={setting}")));
    let _worker = desk.worker(&[]);
    assert_eq!(desk.json(&train)["stages"][0]["steps"], 3);
    let set_aside = desk.json(&["status"])["set_aside"].clone();
    assert!(
        list(&set_aside).len() == 2 && text(&set_aside[0]["reason"]).contains("cannot read"),
        "its share, then itself: {set_aside}"
    );
}

#[test]
fn workers_embed_the_library_write_its_questions_and_stream_an_answer() {
    let mut desk = Desk::with_toy_model();
    let _nats = Nats::start(&mut desk, &[]);
    let settings = ["writer=HuggingFaceTB/SmolLM2-135M-Instruct", "retrieval.passage_tokens=700", "train.questions=40"];
    desk.options.extend(settings.map(|setting| format!("--set={setting}")));
    let _workers =
        ["embedder,generator", "embedder,trainer", "writer", "writer"].map(|roles| desk.worker(&["--roles", roles]));
    let docs = fixture("sample/docs");
    desk.json(&["add", &docs]);
    let (found, streamed) = (desk.json(&["search", BAY_4]), desk.words(&["ask", BAY_4], ""));
    let report = desk.json(&["improve", "--budget=1h", "--set=train.max_steps=2"]);
    assert!(number(&report["examples"]["accepted"]) >= 40.0 && report["stages"][0]["steps"] == 2, "{report}");
    assert!(desk.workers().iter().all(|one| number(&one["jobs"]) > 0.0 && one["state"] == "ready"));

    desk.data = "alone";
    desk.options.push("--set=cluster.url=".into());
    desk.json(&["add", &docs]);
    assert_eq!(desk.json(&["search", BAY_4]), found);
    assert_eq!(desk.words(&["ask", BAY_4], "").lines().next(), streamed.lines().next());
}
