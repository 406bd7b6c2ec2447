//! The options in PEFT's `adapter_config.json` under which the matrices mean `W·x + (alpha / rank)·B·A·x`.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

/// Any value of these leaves plain LoRA. Any other option must be off, so that a newer variant is refused too.
const HARMLESS: [&str; 27] = [
    // These describe the adapter.
    "auto_mapping",
    "base_model_name_or_path",
    "inference_mode",
    "lora_alpha",
    "peft_version",
    "r",
    "revision",
    "task_type",
    // These choose what is trained, which the tensors' names show.
    "bias",
    "ensure_weight_tying",
    "exclude_modules",
    "layers_pattern",
    "layers_to_transform",
    "target_modules",
    // These say how it is trained or run.
    "fan_in_fan_out",
    "lora_dropout",
    "megatron_config",
    "megatron_core",
    "merge_weights",
    "runtime_config",
    "velora_config",
    // These count only with another option, and stay behind when PEFT converts an adapter to plain LoRA.
    "astra_config",
    "corda_config",
    "eva_config",
    "loftq_config",
    "lora_ga_config",
    "qalora_group_size",
];

/// These leave the base's weights alone. PiSSA, OLoRA, CorDA, Astra, LoftQ and LoRA-GA rewrite them.
const PLAIN_INITIALISATIONS: [&str; 5] = ["eva", "gaussian", "mica", "nora", "orthogonal"];

pub fn check_plain_lora(config: &Value) -> Result<()> {
    let options = config.as_object().context("its adapter_config.json is not a JSON object")?;
    if let Some(kind) = config["peft_type"].as_str() {
        ensure!(
            kind.eq_ignore_ascii_case("lora"),
            "its `peft_type` is {kind}; only LORA is supported, so train it as that"
        );
    }
    for (option, value) in options {
        match option.as_str() {
            "peft_type" => {}
            "init_lora_weights" => check_initialisation(value)?,
            name if HARMLESS.contains(&name) || is_off(value) => {}
            name => match effect(name) {
                Some(effect) => bail!(
                    "it sets `{name}`, which {effect}, and only plain LoRA is supported; train it without that option"
                ),
                None => bail!(
                    "it sets `{name}`, which ragwell does not know; if the adapter is plain LoRA all the same, remove \
                     the option from adapter_config.json"
                ),
            },
        }
    }
    Ok(())
}

fn check_initialisation(value: &Value) -> Result<()> {
    let Some(method) = value.as_str() else { return Ok(()) };
    ensure!(
        PLAIN_INITIALISATIONS.iter().any(|plain| plain.eq_ignore_ascii_case(method)),
        "its `init_lora_weights` is `{method}`, so it belongs to a base whose weights were changed; save it as plain LoRA \
         with PEFT's `path_initial_model_for_weight_conversion`, or train it with the default initialisation"
    );
    Ok(())
}

fn is_off(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => false,
    }
}

fn effect(option: &str) -> Option<&'static str> {
    Some(match option {
        "alora_invocation_tokens" => "applies the adapter only from those tokens on (aLoRA)",
        "alpha_pattern" => "gives some projections another alpha",
        "arrow_config" => "routes each token among several adapters (Arrow)",
        "kasa_config" => "truncates the base's weights (KaSA)",
        "layer_replication" => "repeats layers of the base",
        "lora_bias" => "adds a bias to B",
        "modules_to_save" => "replaces whole modules of the base",
        "monteclora_config" => "adds a sampler to each projection (MonteCLoRA)",
        "rank_pattern" => "gives some projections another rank",
        "target_parameters" => "adapts parameters in place of projections",
        "trainable_token_indices" => "replaces rows of the embedding",
        "use_bdlora" => "makes the matrices block-diagonal (BD-LoRA)",
        "use_dora" => "rescales the base's weights (DoRA)",
        "use_qalora" => "pools the adapter's inputs (QA-LoRA)",
        "use_rslora" => "divides alpha by the root of the rank (rsLoRA)",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_peft_writes_for_plain_lora_is_accepted() {
        let mut config = json!({
            "peft_type": "LORA", "task_type": "CAUSAL_LM", "r": 8, "lora_alpha": 16, "lora_dropout": 0.05,
            "bias": "none", "target_modules": ["q_proj"], "inference_mode": true, "megatron_core": "megatron.core",
            "qalora_group_size": 16, "use_dora": false, "rank_pattern": {}, "alora_invocation_tokens": null,
            "corda_config": { "corda_method": "ipm" },
        });
        for method in [json!(true), json!(false), json!("Gaussian"), json!("eva"), json!("orthogonal")] {
            config["init_lora_weights"] = method;
            check_plain_lora(&config).unwrap();
        }
    }

    #[test]
    fn each_variant_is_refused_by_name() {
        for method in ["pissa", "pissa_niter_4", "OLoRA", "corda", "astra", "loftq", "lora_ga"] {
            let error = check_plain_lora(&json!({ "init_lora_weights": method })).unwrap_err();
            assert!(error.to_string().contains(method), "{error}");
        }
        let options = json!({
            "peft_type": "ADALORA", "alora_invocation_tokens": [5], "use_rslora": true, "use_dora": true,
            "alpha_pattern": { "q_proj": 4 }, "layer_replication": [[0, 1], [0, 2]], "use_a_newer_variant": true,
        });
        for (name, value) in options.as_object().unwrap() {
            let mut config = json!({});
            config[name.as_str()] = value.clone();
            let error = check_plain_lora(&config).unwrap_err();
            assert!(error.to_string().contains(name.as_str()), "{error}");
        }
    }
}
