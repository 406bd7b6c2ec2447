//! The range of each setting.

use anyhow::{Result, ensure};
use ragwell_team::settings::Settings;

/// Fails on the first value that is out of its range.
pub fn check(settings: &Settings) -> Result<()> {
    macro_rules! within {
        ($($($key:ident).+ in $low:expr, $high:expr;)*) => {$(
            let key = [$(stringify!($key)),+].join(".");
            let value = settings.$($key).+;
            let low = $low;
            let high = $high;
            ensure!((low..=high).contains(&value), "`{key}` is {value}, and must be from {low} to {high}");
        )*};
    }
    let context = settings.context_tokens;
    within! {
        gpu_memory_mb in 0, 1 << 30;
        threads in 0, 1024;
        context_tokens in 64, 1 << 20;
        timeout_seconds in 1, 1_000_000;
        vision.size in 32, 2048;
        vision.rate_share in 0.0, 100.0;
        batch.replies in 1, 48;
        batch.tokens in 0, 1 << 24;
        serve.sync_seconds in 1, 1_000_000;
        serve.improve_minutes in 1, 24 * 60;
        serve.idle_minutes in 0, 24 * 60;
        serve.queue in 1, 60;
        serve.requests_per_minute in 1, 1_000_000_000;
        serve.body_mb in 1, 1024;
        serve.upload_mb in 1, 1 << 20;
        cluster.lease_seconds in 1, 3600;
        cluster.wait_seconds in 1, 1_000_000;
        parsing.seconds in 1, 1_000_000;
        parsing.memory_mb in 64, 1 << 30;
        chunks.tokens in 16, 8192;
        chunks.overlap in 0, 8192;
        retrieval.candidates in 1, 10_000;
        retrieval.rerank in 1, 1000;
        retrieval.passages in 1, 100;
        retrieval.passage_tokens in 32, 1 << 20;
        retrieval.margin in 0.0, 1e6;
        retrieval.refusal_threshold in -1e6, 1e6;
        retrieval.gate_candidates in 1, 1000;
        answer.short_tokens in 1, context - 1;
        answer.full_tokens in 1, context - 1;
        answer.sections in 1, 10_000;
        answer.min_confidence in 0.0, 1.0;
        train.rank in 1, 1024;
        train.alpha in 0.001, 1e6;
        train.weight_decay in 0.0, 1.0;
        train.max_gradient_norm in 0.000_001, 1e9;
        train.max_tokens in 16, 1 << 20;
        train.refusals in 0.0, 1.0;
        train.full_answers in 0.0, 1.0;
        train.memory_limit_mb in 0, 1 << 30;
        sft.share in 0.001, 1e6;
        sft.learning_rate in 0.0, 1.0;
        sft.warmup_steps in 0, 1_000_000;
        sft.batch in 1, 4096;
        sft.epochs in 1, 10_000;
        sft.label_smoothing in 0.0, 0.9;
        sft.dropout in 0.0, 0.9;
        sft.align_weight in 0.0, 100.0;
        sft.modal_weight in 0.0, 100.0;
        context.share in 0.001, 1e6;
        context.learning_rate in 0.0, 1.0;
        context.gate_learning_rate in 0.0, 1.0;
        context.batch in 1, 4096;
        context.epochs in 1, 10_000;
        context.samples in 2, 64;
        context.sample_tokens in 1, 4096;
        context.retrieval_weight in 0.0, 100.0;
        context.consistency_weight in 0.0, 100.0;
        context.ranking_weight in 0.0, 100.0;
        context.align_weight in 0.0, 100.0;
        dapo.share in 0.001, 1e6;
        dapo.learning_rate in 0.0, 1.0;
        dapo.epochs in 1, 10_000;
        dapo.prompts in 1, 4096;
        dapo.batch in 1, 4096;
        dapo.samples in 2, 64;
        dapo.sample_tokens in 1, 4096;
        dapo.reward_threshold in 0.0, 1.0;
        dapo.clip_low in 0.0, 1.0;
        dapo.clip_high in 1.0, 100.0;
        dapo.kl_weight in 0.0, 100.0;
        cream.share in 0.001, 1e6;
        cream.rounds in 1, 1000;
        cream.learning_rate in 0.0, 1.0;
        cream.prompts in 1, 1_000_000;
        cream.batch in 1, 4096;
        cream.samples in 2, 64;
        cream.sample_tokens in 1, 4096;
        cream.temperature in 0.01, 10.0;
        cream.top_p in 0.01, 1.0;
        cream.beta in 0.0001, 100.0;
        cream.kl_weight in 0.0, 100.0;
    }
    ensure!(!settings.train.stages.is_empty(), "`train.stages` is empty; name sft at least");
    settings.cluster.check()
}
