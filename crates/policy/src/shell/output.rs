//! What a command prints, for the few whose output can be told without running them.

use super::{Command, UNKNOWN, Word, scan::decode_escapes, walk::Walker, world::World};
use crate::{options::Options, wildcard::listed};

/// Stands for a file or directory that `mktemp` has just made.
pub const TEMPORARY: &str = "/tmp/tmp.XXXXXXXXXX";
const DOWNLOADERS: &str = "curl wget fetch http https xh aria2c nc ncat";

pub fn of(walker: &mut Walker, command: &Command, world: &World) -> Word {
    let (program, arguments) = (command.program(), command.arguments());
    let mut unknown = Word { downloaded: command.input.downloaded, ..Word::new(format!("{UNKNOWN}\n")) };
    let line = |mut word: Word| {
        word.push(&Word::new("\n"));
        word
    };
    match program {
        "echo" => {
            let is_flag = |word: &&Word| listed("-n -e -E -ne -en", &word.text);
            let text = Word::joined(arguments.iter().skip_while(is_flag));
            let escapes = arguments.iter().take_while(is_flag).any(|flag| flag.text.contains('e'));
            line(if escapes { text.with_text(decode_escapes(&text.text)) } else { text })
        }
        "printf" => printf(Options::leading("", arguments).rest).unwrap_or(unknown),
        "cat" if !arguments.iter().any(|word| word.text.starts_with('-') && word.text != "-") => match arguments {
            [] => command.input.clone(),
            [file] => walker.content(file, world).unwrap_or(unknown),
            _ => unknown,
        },
        "tee" => {
            for file in Options::new("", arguments).operands {
                walker.fill(file, command.input.clone(), world);
            }
            command.input.clone()
        }
        // Without a file of their own, these only drop or reorder the lines that they are given.
        "sort" | "uniq" | "head" | "tail" | "grep" if command.input.text.lines().count() == 1 => {
            let options = Options::new("-n= -uvrEFi0123456789", arguments);
            let only_filters = options.are_known() && options.operands.len() == usize::from(program == "grep");
            if only_filters { command.input.clone() } else { unknown }
        }
        "pwd" => line(Word::clone(&world.cwd)),
        "mktemp" => line(Word::new(TEMPORARY)),
        "which" if let [name] = arguments => line(name.with_text(format!("/usr/bin/{}", name.text))),
        "realpath" | "readlink" if let [path] = Options::new("", arguments).operands[..] => line(world.absolute(path)),
        "ls" if let [path] = Options::new("", arguments).operands[..]
            && path.pattern.is_some() =>
        {
            line(Word::new(&path.text))
        }
        _ if listed(DOWNLOADERS, program) => {
            unknown.downloaded = true;
            let options =
                Options::new(if program == "wget" { "-O= --output-document=" } else { "-o= --output=" }, arguments);
            let named = options.values("-o -O --output-document");
            let by_address = options.operands.iter().filter(|word| word.text.contains("://"));
            for file in named.cloned().chain(by_address.map(|address| Word::new(address.file_name()))) {
                walker.fill(&file, unknown.clone(), world);
            }
            unknown
        }
        _ => unknown,
    }
}

/// Only for formats whose fields are all `%s`.
fn printf(arguments: &[Word]) -> Option<Word> {
    /// The format is repeated for further values, so the output could be far larger than the line.
    const MAX_BYTES: usize = 128 << 10;
    let (format, values) = arguments.split_first()?;
    let format_text = decode_escapes(&format.text).replace(UNKNOWN, "\n");
    let parts: Vec<_> = format_text.split("%s").collect();
    if !format.is_known() || parts.iter().any(|part| part.contains('%')) || format_text.len() * values.len() > MAX_BYTES
    {
        return None;
    }
    let (mut printed, mut values) = (format.with_text(""), values.iter().peekable());
    loop {
        printed.text += parts[0];
        for part in &parts[1..] {
            printed.push(&values.next().map(|value| value.with_text(&*value.text)).unwrap_or_default());
            printed.text += part;
        }
        if parts.len() == 1 || values.peek().is_none() {
            return Some(printed);
        }
    }
}
