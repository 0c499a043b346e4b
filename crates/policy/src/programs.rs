//! What well-known programs do with their arguments. The flags are described as `options` explains.

use crate::{access::Touch, wildcard::listed};

#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    /// None of them is a path.
    Text,
    All(Touch),
    /// Names are listed, those of the working directory if there is no operand.
    Listed,
    /// The first is a pattern, a script or a mode, unless a flag gave that.
    AfterFirst(Touch),
    /// The last is the destination, and the others are used in this way.
    Into(Touch),
}

pub struct Program {
    names: &'static str,
    pub options: &'static str,
    pub operands: Operands,
    /// With known flags, it does nothing but read the files that it names.
    pub only_reads: bool,
}

const fn reader(names: &'static str, options: &'static str, operands: Operands) -> Program {
    Program { names, options, operands, only_reads: true }
}

const fn other(names: &'static str, options: &'static str, operands: Operands) -> Program {
    Program { names, options, operands, only_reads: false }
}

const READ: Operands = Operands::All(Touch::Read);
const LOOK: Operands = Operands::All(Touch::Look);
const WRITE: Operands = Operands::All(Touch::Write);
const MENTION: Operands = Operands::All(Touch::Mention);

const PROGRAMS: &[Program] = &[
    reader("cat tac", "-AbeEnstTv --number", READ),
    reader("head tail", "-0123456789qv -nc= --lines= --bytes=", READ),
    reader("wc", "-clLmw --lines --words --bytes", READ),
    reader("nl", "-bnswv=", READ),
    reader("cut", "-s -bcdf= --complement", READ),
    reader("sort", "-bdfghMnrsuVz -kt= -o> --output> --unique --reverse", READ),
    reader("uniq", "-cdiu", Operands::All(Touch::Read)),
    reader("cmp comm md5sum sha1sum sha256sum", "-123s", READ),
    reader("diff", "-abBiNpqruwy -Ux= --brief --recursive --unified --color --exclude=", READ),
    reader("jq", "-ceMrsS -f< --raw-output --compact-output", Operands::AfterFirst(Touch::Read)),
    reader("sed", "-nEr -e= -f< --expression= --quiet", Operands::AfterFirst(Touch::Read)),
    reader(
        "grep egrep fgrep",
        "-0123456789abcEFGHhIiLlnoPqrsvwxZz -ABCem= -f< --recursive --include= --exclude= --exclude-dir= --color \
         --regexp= --file< --line-number --ignore-case --count --files-with-matches --fixed-strings",
        Operands::AfterFirst(Touch::Read),
    ),
    reader(
        "rg",
        "-0.acFHIilNnoPpqSsUuvwx -ABCMegmtTr= -f< --hidden --no-ignore --files --glob= --iglob= --type= --type-not= \
         --regexp= --file< --color= --context= --max-count= --max-depth= --max-columns= --sort= --heading --no-heading \
         --line-number --ignore-case --smart-case --fixed-strings --word-regexp --count --files-with-matches --json \
         --multiline --only-matching --no-messages --with-filename --no-filename --stats",
        Operands::AfterFirst(Touch::Read),
    ),
    reader("ls", "-1AabCcdFGghiklmnopRrSstuvX -I= --all --color --group-directories-first --sort=", Operands::Listed),
    reader("tree", "-aCdFfhips -ILP= -o> --dirsfirst --gitignore --noreport", Operands::Listed),
    reader("du", "-abchkmsx -d= --max-depth= --exclude=", Operands::Listed),
    reader("stat", "-c= --format=", LOOK),
    reader("file", "-bi --mime-type", LOOK),
    reader("realpath readlink", "-efms", LOOK),
    reader("test [", "-deflLnrswxz", LOOK),
    reader("cd", "", LOOK),
    reader("echo printf true false : pwd whoami uname sleep basename dirname", "-aeEmnprs", Operands::Text),
    reader("which tr seq say", "-acds", Operands::Text),
    other("command type export unset alias set read exit return kill pkill pgrep venv virtualenv", "", Operands::Text),
    other("less more bat strings xxd hexdump od base64 base32 rev fold paste column zcat", "-nwc=", READ),
    other("source .", "", MENTION),
    other("awk gawk mawk", "-Fvi= -f<", Operands::AfterFirst(Touch::Read)),
    other("yq", "-Fv= -f<", Operands::AfterFirst(Touch::Read)),
    other("ag ack", "-ABCGg=", Operands::AfterFirst(Touch::Read)),
    other("pushd df lsof ssh-add ssh-keygen ssh-copy-id", "-tbCN=", LOOK),
    other("rm unlink rmdir shred trash rimraf", "-n=", Operands::All(Touch::Delete)),
    other("tee touch mkdir mkfifo truncate sponge", "-smdrt=", WRITE),
    other("vi vim nvim nano emacs ed ex", "-c=", WRITE),
    other("chmod chown chgrp chattr setfacl", "", Operands::AfterFirst(Touch::Change)),
    other("cp ln install", "-tmogS= --target-directory=", Operands::Into(Touch::Read)),
    other("rsync", "-e= --exclude= --include= --filter= --rsh=", Operands::Into(Touch::Read)),
    other("scp", "-ioPFJcl=", Operands::Into(Touch::Read)),
    other("mv", "-tS= --target-directory=", Operands::Into(Touch::Move)),
    other("sftp ansible-playbook", "-ioPF= --private-key=", MENTION),
    other("curl", "-HXuAe= -dF= -oDc> -TK< --output> --upload-file< --header= --request=", MENTION),
    other("wget", "-OoP> --output-document> --post-file<", MENTION),
    other("unzip", "-d>", MENTION),
    other("gh glab", "-tbm= --title= --body= --message=", MENTION),
];

pub fn find(name: &str) -> Option<&'static Program> {
    PROGRAMS.iter().find(|program| listed(program.names, name))
}

/// The flags that come before a subcommand of git.
pub const GIT_OPTIONS: &str = "-P -Cc= --no-pager --git-dir= --work-tree= --namespace= --config-env=";

/// The flags with which the subcommands of git that only read still only read.
pub const GIT_READ_OPTIONS: &str = "-0123456789abpsuvwzMiIlEFrcq -nSGLUeABC= --stat --shortstat --numstat --summary \
    --name-only --name-status --oneline --graph --all --decorate --no-decorate --format --pretty --abbrev-commit --date \
    --since --until --after --before --author --grep --max-count --skip --reverse --follow --first-parent --merges \
    --no-merges --cached --staged --short --branch --porcelain --untracked-files --ignored --patch --no-patch --unified \
    --color --no-color --word-diff --check --diff-filter --no-ext-diff --ignore-all-space --exit-code --quiet --others \
    --modified --exclude-standard --show-toplevel --abbrev-ref --verify --is-inside-work-tree --git-dir --tags --always \
    --dirty --count --left-right --line-number --verbose";
