//! Answers about attached and retrieved images, and the vision model's own adapters.

use crate::*;

fn picture(name: &str) -> String {
    fixture(&format!("pictures/{name}"))
}

#[test]
fn an_attached_image_is_read_however_it_was_saved() {
    let desk = Desk::new();
    let ask = |name: &str| desk.json(&["ask", "What color is the shape?", "--image", &picture(name)]);
    for (name, colour) in [("circle-cmyk.jpg", "red"), ("circle-clear.png", "red"), ("triangle.png", "green")] {
        let answer = ask(name);
        assert!(
            text(&answer["answer"]).to_lowercase().contains(colour) && answer["images_read"] == 1,
            "{name}: {answer}"
        );
    }
    desk.json(&["feedback", text(&ask("triangle.png")["id"]), "down", "--correction=Viridian"]);
    assert_eq!(
        [ask("triangle.png")["corrected"].as_bool(), ask("circle.png")["corrected"].as_bool()],
        [Some(true), Some(false)]
    );
    assert!(!desk.path("data/features").exists());
}

#[test]
fn a_retrieved_figure_is_looked_at_and_cited() {
    let desk = Desk::new();
    desk.write("docs/report.pdf", std::fs::read(picture("report.pdf")).unwrap());
    desk.write("docs/dock.md", DOCK);
    desk.json(&["add", "docs"]);
    desk.json(&["reindex", "--pictures"]);
    let answer = desk.json(&["ask", "What color is the triangle in the picture?"]);
    let cited = &answer["citations"][0];
    assert!(
        text(&answer["answer"]).to_lowercase().contains("green") && cited["page"] == 2 && cited["figure"].is_string(),
        "{answer}"
    );

    const MISSING: &str = "--set=vision.model=no such model";
    let of_text = desk.run(&[MISSING, "--json", "ask", BAY_4], "");
    assert!(of_text.status.success() && !String::from_utf8_lossy(&of_text.stderr).contains("no such"), "{of_text:?}");
    let by_caption = desk.run(&[MISSING, "ask", "What is in Figure 1?"], "");
    assert!(
        by_caption.status.success() && String::from_utf8_lossy(&by_caption.stderr).contains("only by their captions")
    );
}

#[test]
fn what_cannot_be_seen_is_a_clear_error() {
    let (desk, circle) = (Desk::with_toy_model(), picture("circle.png"));
    let fails = |setting: &str, expected: &[&str]| {
        desk.assert_fails(&[setting, "ask", "What?", "--image", &circle], 1, expected)
    };
    fails("--set=vision.model=", &["text-only", "`vision.model`"]);
    fails(&format!("--set=vision.model={}", fixture("reference/qwen2")), &["qwen2", "text-only"]);
    let [model, projector] = ["model", "projector"].map(|name| fixture(&format!("reference/qwen-vl/{name}.gguf")));
    let qwen = format!("--set=vision.model={model}");
    fails(&qwen, &["`vision.projector`"]);
    desk.assert_fails(
        &[&qwen, &format!("--set=vision.projector={model}"), "ask", "What?", "--image", &circle],
        1,
        &["no projector"],
    );
    let seen = desk.json(&[&qwen, &format!("--set=vision.projector={projector}"), "ask", "What?", "--image", &circle]);
    assert_eq!(seen["images_read"], 1);

    desk.write("cut.png", &std::fs::read(&circle).unwrap()[..200]);
    desk.assert_fails(&["--set=vision.model=no/such", "ask", "What?", "--image=absent.png"], 1, &["absent.png"]);
    desk.write_rows(
        "rows.jsonl",
        [json!({ "id": "q7", "question": "What?", "answers": ["x"], "images": ["cut.png"] })],
    );
    desk.assert_fails(&[&qwen, "eval", "rows.jsonl"], 1, &["q7", "cut.png", "damaged"]);
    desk.write("rows.csv", "Question;Answer;Image\nWhat?;x;pictures\\gone.png\n");
    desk.assert_fails(&["eval", "rows.csv"], 1, &["pictures/gone.png", "questions' folder"]);
}

#[test]
fn the_vision_model_has_its_own_gate_and_adapters() {
    let mut desk = Desk::with_toy_model();
    let settings = [format!("model={}", fixture("reference/smolvlm")), "size=32".into(), "rate_share=1".into()];
    desk.options.extend(settings.map(|setting| format!("--set=vision.{setting}")));
    let row = |n: usize| {
        let (name, answer) = [("circle.png", "o"), ("triangle.png", "v")][n % 2];
        // What follows a PNG file's end makes it another file with the same pixels.
        desk.write(&format!("set/{n}.png"), [std::fs::read(picture(name)).unwrap(), vec![n as u8]].concat());
        json!({ "id": n, "question": "Which?", "answers": [answer], "images": [format!("{n}.png")] })
    };
    desk.write_rows("set/rows.jsonl", Vec::from_iter((0..120).map(row)));
    let run = desk.json(&["--set=sft.epochs=4", "train", "--data=set/rows.jsonl"]);
    assert!(run["promoted"] == true && number(&run["after"]["f1"]) > 90.0, "{run}");
    let listed = desk.json(&["adapters", "list"]);
    assert!(
        listed["active"].is_null()
            && listed["active_for_images"] == run["adapter"]
            && listed["adapters"][0]["retired"] == false
    );

    let ask = |more: &[&str]| desk.json(&[&["ask", "Which?", "--image=set/1.png"], more].concat());
    for engine in ["--set=generator=auto", "--set=generator=llama.cpp"] {
        let answer = ask(&[engine]);
        assert!(answer["answer"] == "v" && answer["adapter"] == run["adapter"], "{answer}");
    }
    assert!(ask(&["--adapter=base"])["adapter"].is_null());
    desk.add_handbook();
    assert!(desk.json(&["ask", BAY_4])["adapter"].is_null());
    desk.json(&["adapters", "export", "peft"]);
    assert!(desk.json(&["adapters", "rollback"])["active_for_images"].is_null());
    assert_eq!(desk.json(&["adapters", "import", "peft"])["imported"], run["adapter"]);
    assert_eq!(desk.json(&["adapters", "use", text(&run["adapter"])])["active_for_images"], run["adapter"]);

    assert!(desk.json(&["adapters", "use", "vision-base"])["active_for_images"].is_null());
    assert_eq!(desk.json(&["adapters", "rollback"])["active_for_images"], run["adapter"]);

    // The GPU's decoder, with llama.cpp sampling for it.
    let on_gpu_path =
        ["--set=train.kernels=bf16", "--set=train.max_steps=1", "--set=dapo.prompts=2", "--set=cream.prompts=2"];
    let later =
        desk.json(&[&on_gpu_path[..], &["train", "--data=set/rows.jsonl", "--stages=context,dapo,cream"]].concat());
    assert!(later["stages"][0]["steps"] == 1 && later["stages"][1]["mean_reward"].as_f64() > Some(1.0), "{later}");

    desk.write_lesson("text.jsonl", "aft");
    desk.assert_fails(&["train", "--data=text.jsonl", "--data=set/rows.jsonl"], 1, &["has images", "apart"]);
}
