//! The prompts that chat clients send by themselves, for a conversation's title, its tags and the like. They are no
//! person's questions, and they quote earlier answers.

/// How Open WebUI's prompts open. The last is from before it gave them headings.
const OPENINGS: [&str; 4] = [
    "### task:\n",
    "your task is to reflect the speaker's likely facial expression",
    "you have been provided with a set of responses from various models",
    "create a concise, 3-5 word",
];
const ASSISTANT_LABELS: [&str; 2] = ["assistant:", "ai:"];
const PURPOSES: [&str; 2] = ["title", "tags"];

pub fn is_housekeeping(message: &str) -> bool {
    let text = message.trim_start().to_lowercase().replace('\r', "");
    let has_line = |label: &str| text.lines().any(|line| line.trim_start().starts_with(label));
    let has_transcript = has_line("user:") && ASSISTANT_LABELS.into_iter().any(has_line);
    OPENINGS.iter().any(|opening| text.starts_with(opening))
        || text.contains("<chat_history>")
        || (has_transcript && PURPOSES.iter().any(|purpose| text.contains(purpose)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_s_own_prompts_are_told_from_people_s_questions() {
        for prompt in [
            "### Task:\r\nName this chat.",
            "Give me three labels.\n<chat_history>\nUSER: Pay?\nASSISTANT: 91,000\n</chat_history>",
            "Write a title for this conversation.\nUser: Pay?\nAI: 91,000",
        ] {
            assert!(is_housekeeping(prompt), "{prompt}");
        }
        for question in [
            "What is the title of the handbook?",
            "Task: grease the ramp. Whose is it?",
            "User: Ana\nAssistant: Bo\nWho signs?",
        ] {
            assert!(!is_housekeeping(question), "{question}");
        }
    }
}
