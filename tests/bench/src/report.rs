//! Figures, targets, and the table.

use crate::bench::Contestant;

#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// In the row's unit.
    AtMost(f64),
    AtLeast(f64),
    /// As a multiple of the figure for ttyd with tmux.
    RatioAtLeast(f64),
    RatioAtMost(f64),
}

pub struct Row {
    pub name: String,
    pub unit: &'static str,
    pub figures: Vec<(Contestant, f64)>,
    pub target: Target,
}

impl Row {
    pub fn new(name: impl Into<String>, unit: &'static str, figures: Vec<(Contestant, f64)>, target: Target) -> Self {
        Self { name: name.into(), unit, figures, target }
    }

    /// A figure that only AgentWire has.
    pub fn alone(name: impl Into<String>, unit: &'static str, figure: f64, target: Target) -> Self {
        Self::new(name, unit, vec![(Contestant::AgentWire, figure)], target)
    }

    fn figure(&self, contestant: Contestant) -> Option<f64> {
        self.figures.iter().find(|(it, _)| *it == contestant).map(|&(_, figure)| figure)
    }

    fn ratio_to(&self, rival: Contestant) -> Option<f64> {
        Some(self.figure(Contestant::AgentWire)? / self.figure(rival)?)
    }

    fn verdict(&self) -> String {
        let (ours, ratio) = (self.figure(Contestant::AgentWire), self.ratio_to(Contestant::Tmux));
        let (target, met) = match self.target {
            Target::None => return String::new(),
            Target::AtMost(limit) => (format!("≤ {limit} {}", self.unit), ours.is_some_and(|it| it <= limit)),
            Target::AtLeast(limit) => (format!("≥ {limit} {}", self.unit), ours.is_some_and(|it| it >= limit)),
            Target::RatioAtLeast(limit) => (format!("≥ {limit}x tmux"), ratio.is_some_and(|it| it >= limit)),
            Target::RatioAtMost(limit) => (format!("≤ {limit}x tmux"), ratio.is_some_and(|it| it <= limit)),
        };
        format!("{target}: {}", if met { "met" } else { "**missed**" })
    }
}

fn three_digits(figure: f64) -> String {
    let decimals = [100.0, 10.0].into_iter().filter(|&limit| figure < limit).count();
    format!("{figure:.decimals$}")
}

pub fn table(rows: &[Row]) -> String {
    let mut table =
        "| Workload | bare PTY | ttyd | ttyd + tmux | AgentWire | ÷ ttyd | ÷ ttyd + tmux | Target |\n".to_owned();
    table += "|---|--:|--:|--:|--:|--:|--:|---|";
    for row in rows {
        let figures = Contestant::ALL.map(|it| row.figure(it).map(three_digits).unwrap_or_default());
        let ratios =
            [Contestant::Ttyd, Contestant::Tmux].map(|it| row.ratio_to(it).map(three_digits).unwrap_or_default());
        table += &format!(
            "\n| {} ({}) | {} | {} | {} |",
            row.name,
            row.unit,
            figures.join(" | "),
            ratios.join(" | "),
            row.verdict()
        );
    }
    table
}
