//! Tokens that are added to a vocabulary without being special, such as `<think>`, in a folder and in a GGUF file.

use ragwell_core::Turn;
use ragwell_core::prompt::ChatEncoder;
use ragwell_inference::GgufTokenizer;
use ragwell_weights::files;
use ragwell_weights::tokenizer::ChatTokenizer;
use serde_json::json;
use tempfile::TempDir;

use crate::*;

const FIRST_ADDED: u32 = 267;
const ADDED: [&str; 4] = ["<think>", "</think>", "<tool_call>", "@@"];
const TEMPLATE: &str = "{% for message in messages %}{{ message.role }}: {{ message.content }}<|im_end|>{% endfor %}\
    {% if add_generation_prompt %}{{ '<think>\\n' }}{% endif %}";

fn copy_with_added_tokens(model: &Path) -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in ["config.json", "model.safetensors", "tokenizer_config.json"] {
        std::fs::copy(model.join(name), folder.path().join(name)).unwrap();
    }
    let mut tokenizer = files::read_json(&model.join("tokenizer.json")).unwrap();
    for (id, content) in (FIRST_ADDED..).zip(ADDED) {
        tokenizer["added_tokens"].as_array_mut().unwrap().push(json!({
            "id": id, "content": content, "special": false, "normalized": true,
            "single_word": false, "lstrip": false, "rstrip": false,
        }));
    }
    std::fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    std::fs::write(folder.path().join("chat_template.jinja"), TEMPLATE).unwrap();
    folder
}

#[test]
fn only_the_template_writes_added_tokens_and_its_thinking_is_closed_for_trainer_and_generator() {
    let mut fixture = Fixture::open("qwen2");
    let folder = copy_with_added_tokens(&fixture.model.path);
    fixture.model = ModelFolder::open(folder.path()).unwrap();
    let converted = fixture.converted(Quantization::F32);
    let trainer = ChatTokenizer::load(folder.path()).unwrap();
    let generator = GgufTokenizer::load(&converted.path().join("base.gguf")).unwrap();

    let text = "</think><tool_call> @@@ <think>";
    let plain = generator.encode_text(text).unwrap();
    assert!(plain.iter().all(|&id| id < FIRST_ADDED), "{plain:?}");
    assert_eq!(plain, trainer.encode_text(text).unwrap());
    assert_eq!(trainer.decode(&plain).unwrap(), text);

    let turns = [Turn::new("<tool_call>", text)];
    let prompt = generator.encode_chat(&turns, &[]).unwrap();
    assert_eq!(prompt, trainer.encode_chat(&turns, &[]).unwrap());
    assert_eq!(Vec::from_iter(prompt.into_iter().filter(|&id| id >= FIRST_ADDED)), [FIRST_ADDED, FIRST_ADDED + 1]);
}
