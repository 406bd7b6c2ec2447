//! Which model a hub name or a path stands for, as far as the name alone tells.

/// QLoRA trains on such a rounded copy of a model, for use with the model itself.
const ROUNDED_COPIES: [&str; 3] = ["-unsloth-bnb-4bit", "-bnb-4bit", "-bnb-8bit"];

/// Words that the folder of any model may be named with. They are listed without digits, as `fp` for `fp16`.
const GENERIC_WORDS: &str = "b backup base best bf bit chat checkpoint checkpoints ckpt converted copy current data \
    default dir dpo epoch export exported final fine finetune finetuned folder fp ft full global hf input instruct \
    iter last latest llm local lora m main master merge merged model models my new old orig original out output \
    outputs pretrained pytorch result results run runs safetensors save saved sft snapshot snapshots step steps temp \
    test tmp train trained transformers tuned v version weights";

/// The part of a hub name or path that mirrors and copies keep: the last, in lower case. `None` if it is generic, like
/// `model` or `checkpoint-500`.
pub fn distinctive(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    let mut parts = name.rsplit(['/', '\\']).filter(|part| !["", "."].contains(part));
    // The hub's own clients keep a model in `models--OWNER--MODEL/snapshots/COMMIT`.
    let cached = parts.clone().find_map(|part| part.strip_prefix("models--")?.split_once("--"));
    let model = cached.map(|(_, model)| model).or(parts.next())?;
    let model = ROUNDED_COPIES.iter().find_map(|suffix| model.strip_suffix(*suffix)).unwrap_or(model);
    if is_generic(model) { None } else { Some(model.to_string()) }
}

fn is_generic(name: &str) -> bool {
    let mut words = name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.all(|word| GENERIC_WORDS.split(' ').any(|generic| generic == word))
}
