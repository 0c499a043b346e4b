//! Input that is built to exhaust the stack or the clock. Test threads have the same small stack as the server's.

use agentwire_protocol::api::{Effect, Mode};
use fastrand::Rng;

use crate::{bash, rule_on};

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), middle.into(), close.repeat(depth)].concat()
}

#[test]
fn deep_or_huge_lines_are_never_allowed() {
    let mut lines = vec![
        format!("echo {}", "a".repeat(5 << 20)),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("a=aaaaaaaa; {} echo $a", "a=$a$a; ".repeat(60)),
        format!("cat <<A {}\nA\n", "; a".repeat(30_000)),
        format!("{} ls", "env ".repeat(20_000)),
        format!("{} ls", "eval ".repeat(20_000)),
        format!(
            "f0() {{ :; }}; {} f30",
            (1..=30).map(|n| format!("f{n}() {{ f{0}; f{0}; }}; ", n - 1)).collect::<String>()
        ),
        nested("for a in 1 2 3 4; do ", "ls", "; done", 30),
    ];
    for depth in [60, 2000, 40_000] {
        for (open, close) in [
            ("( ", " )"),
            ("(", ""),
            ("{ ", "; }"),
            ("echo $(", ")"),
            ("echo \"$(", ")\""),
            ("echo $(\")\"", ")"),
            ("$((", "))"),
            ("a[${", "}]"),
            ("echo ${a:-", "}"),
            ("cat <(", ")"),
            ("if true; then ", "; fi"),
            ("case a in a) ", "\nesac"),
            ("case a in a) echo esac; ", ""),
            ("coproc ", ""),
            ("f() { ", "; }"),
        ] {
            lines.push(nested(open, "rm -rf /", close, depth));
        }
        lines.push(format!("[[ {} $(rm -rf /) ]]", "! ".repeat(depth)));
        lines.push(format!("[[ {} $(rm -rf /) ]]", "a && ".repeat(depth)));
    }
    for line in lines {
        let ruling = rule_on(&bash(&line), Mode::Bypass, &[]);
        assert_ne!(ruling.decision, Effect::Allow, "{line:.80}");
    }
}

#[test]
fn a_long_file_can_be_written_with_a_here_document() {
    let body = "  const it = `${a} isn't ${b.map((c) => c << 1)}`; // (\n".repeat(800);
    let ruling = rule_on(&bash(&format!("cat > a.js <<'EOF'\n{body}EOF")), Mode::Bypass, &[]);
    assert_eq!(ruling.decision, Effect::Allow, "{ruling:?}");
}

#[test]
fn random_text_gets_a_ruling() {
    let parts: Vec<_> = "$( ) ( (( )) ${ } { ` ' \" \\ $' $ $[ [ ] [[ ]] << <<- <<< < > >& | & ; ;; \n # ~ * , .. = é \0 - -c -I \
        -exec --a= a 1 99999999999999999999 EOF case in esac for do done if then fi cd sh env xargs find git rm cp tar printf read"
        .split(' ')
        .collect();
    let mut random = Rng::with_seed(8);
    for round in 0..10_000 {
        let part = |_| [parts[random.usize(..parts.len())], if random.bool() { " " } else { "" }].concat();
        let line: String = (0..=round % 12).map(part).collect();
        assert!(!rule_on(&bash(&line), Mode::Prompted, &[]).reason.is_empty(), "{line:?}");
    }
}
