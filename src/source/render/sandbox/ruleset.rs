//! A sandbox as Landlock rules. An older kernel enforces those that it knows.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, path_beneath_rules,
};

use super::readable::Host;
use super::{Landlock, Network, Sandbox};

const NEWEST: ABI = ABI::V9;

pub fn support() -> Landlock {
    let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if strict().handle_access(AccessNet::ConnectTcp).is_ok() {
        Landlock::FilesAndTcp
    } else if strict().handle_access(AccessFs::ReadFile).is_ok() {
        Landlock::Files
    } else {
        Landlock::Missing
    }
}

/// The child restricts itself. A restricted thread of Skiff's could start it too, but would share its sandbox, and
/// within one sandbox a process may read another's memory.
#[allow(unsafe_code, reason = "only `pre_exec` runs code in the child")]
pub fn apply(sandbox: Sandbox, command: &mut Command, workspace: &Path) -> Result<(), RulesetError> {
    let mut rules = Some(rules(sandbox, Path::new(command.get_program()), workspace)?);
    let restrict = move || match rules.take().map(RulesetCreated::restrict_self) {
        Some(Ok(status)) if status.ruleset != RulesetStatus::NotEnforced => Ok(()),
        Some(Err(_)) => Err(io::Error::last_os_error()),
        _ => Err(io::Error::from_raw_os_error(libc::ENOSYS)),
    };
    // SAFETY: between fork and exec this makes only system calls. It allocates nothing and takes no lock.
    unsafe { command.pre_exec(restrict) };
    Ok(())
}

fn rules(sandbox: Sandbox, program: &Path, workspace: &Path) -> Result<RulesetCreated, RulesetError> {
    let (all, read) = (AccessFs::from_all(NEWEST), AccessFs::from_read(NEWEST));
    let mut ruleset = Ruleset::default().handle_access(all)?.scope(Scope::from_all(NEWEST))?;
    let mut in_workspace = all & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let (mut programs, mut listed): (_, &[PathBuf]) = (vec![program], &[]);
    match sandbox {
        Sandbox::Tool { helpers, network } => {
            programs.extend(helpers.iter().map(PathBuf::as_path));
            in_workspace.remove(AccessFs::Execute);
            if network == Network::Closed {
                ruleset = ruleset.handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?;
            }
        }
        Sandbox::Plugin { program, read_paths } => {
            programs.push(program);
            listed = read_paths;
        }
        Sandbox::Unconfined => {}
    }
    ruleset
        .create()?
        .add_rules(path_beneath_rules(Host::current(workspace).readable(&programs), read))?
        .add_rules(path_beneath_rules(listed, read | AccessFs::ResolveUnix))?
        .add_rules(path_beneath_rules(["/dev/null"], all))?
        .add_rules(path_beneath_rules([workspace], in_workspace))
}
