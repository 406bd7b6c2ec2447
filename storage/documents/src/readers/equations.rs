//! An equation as a person would type it, from the conversion library's LaTeX. Rarer commands stay as they are.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const SIGNS: &str = "alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ kappa κ lambda λ mu μ nu ν \
    xi ξ pi π rho ρ sigma σ tau τ phi ϕ varphi φ chi χ psi ψ omega ω Gamma Γ Delta Δ Theta Θ Lambda Λ Pi Π Sigma Σ Phi Φ \
    Psi Ψ Omega Ω times × cdot · div ÷ pm ± le ≤ leq ≤ ge ≥ geq ≥ ne ≠ neq ≠ approx ≈ infty ∞ circ ° sum ∑ prod ∏ int ∫ \
    partial ∂ sqrt √ to → rightarrow → sin sin cos cos tan tan log log ln ln";
/// Groups that nest deeper stay LaTeX.
const MAX_DEPTH: usize = 16;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a test compiles it")
}

pub fn plain(latex: &str) -> String {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\([A-Za-z]+) ?"));
    static STYLED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\(?:math[a-z]+|text|operatorname)\{([^{}]*)\}"));
    static FRACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\frac\{([^{}]*)\}\{([^{}]*)\}"));
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\^_√])\{([^{}]*)\}"));
    static BASE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{([^{}]*)\}([\^_])"));
    let signs = Vec::from_iter(SIGNS.split(' '));
    let sign = |command: &Captures| match signs.chunks(2).find(|pair| pair[0] == &command[1]) {
        Some(pair) => pair[1].into(),
        None if matches!(&command[1], "left" | "right") => String::new(),
        None => command[0].to_owned(),
    };
    let mut text = COMMAND.replace_all(latex, sign).into_owned();
    for _ in 0..MAX_DEPTH {
        text = STYLED.replace_all(&text, "$1").into();
        text = FRACTION
            .replace_all(&text, |found: &Captures| format!("{}/{}", grouped(&found[1]), grouped(&found[2])))
            .into();
        text = SCRIPT.replace_all(&text, |found: &Captures| format!("{}{}", &found[1], grouped(&found[2]))).into();
        text = BASE.replace_all(&text, |found: &Captures| format!("{}{}", &found[1], &found[2])).into();
    }
    text.replace("^°", "°")
}

/// In brackets, unless it is one number or one sign.
fn grouped(term: &str) -> String {
    if term.chars().count() == 1 || term.parse::<f64>().is_ok() { term.into() } else { format!("({term})") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latex_becomes_plain_text_that_means_the_same() {
        let cases = [
            (r"\theta\mathrm{=2.2\times}{\mathrm{10}}^{\mathrm{-4}}\text{ }\mathrm{rad}", "θ=2.2×10^-4 rad"),
            (r"x=\frac{-b\pm\sqrt{{b}^{2}-4ac}}{2a}", "x=(-b±√(b^2-4ac))/(2a)"),
            (r"{\left(1+r\right)}^{n-1}\hat{y}", r"(1+r)^(n-1)\hat{y}"),
        ];
        assert_eq!(cases.map(|(latex, _)| plain(latex)), cases.map(|(_, expected)| expected));
    }
}
