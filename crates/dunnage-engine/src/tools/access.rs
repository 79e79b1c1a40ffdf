//! The one allow-list that the file tools and the shell share.
//!
//! Landlock can only allow, so a folder that holds something protected is not allowed as a whole.
//! It is replaced by those of its entries that lead to nothing protected.

use std::path::{Path, PathBuf};

use super::paths::{entries, links_along, may_be_within, resolve};
use crate::session::Privacy;
use crate::workspace::MEMORY_FILE;

const MEMORY_FOLDER: &str = "memory";
const WORK_FOLDER: &str = "work";

/// What programs need in order to run. The rest of /etc holds secrets, and /proc holds the
/// environments of other processes.
#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/opt/homebrew",
    "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec",
    "/usr/include", "/usr/share", "/usr/local/bin", "/usr/local/sbin", "/usr/local/lib",
    "/usr/local/libexec", "/usr/local/include", "/usr/local/share", "/usr/local/Cellar",
    "/etc/alternatives", "/etc/gitconfig", "/etc/group", "/etc/hosts", "/etc/ld.so.cache",
    "/etc/localtime", "/etc/mime.types", "/etc/nsswitch.conf", "/etc/os-release", "/etc/passwd",
    "/etc/protocols", "/etc/resolv.conf", "/etc/services", "/etc/ssl/certs", "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/ca-certificates",
    "/proc/cpuinfo", "/proc/loadavg", "/proc/meminfo", "/proc/uptime",
    "/dev/random", "/dev/urandom", "/dev/zero",
];

/// Where everything is that bears on one session's tools. All paths are absolute.
#[derive(Debug)]
pub(super) struct Layout {
    pub(super) privacy: Privacy,
    pub(super) workspace: PathBuf,
    /// The session's own folder.
    pub(super) scratch: PathBuf,
    /// Skill folders, the files that the session's prompts may hold, and `sandbox.read`.
    pub(super) read: Vec<PathBuf>,
    /// `sandbox.write`.
    pub(super) write: Vec<PathBuf>,
    /// Config, credentials and the store.
    pub(super) secrets: Vec<PathBuf>,
    /// Folders of which only parts that are named elsewhere may be used, such as home.
    pub(super) closed: Vec<PathBuf>,
    /// What command tools run, outside the sandbox.
    pub(super) programs: Vec<PathBuf>,
    pub(super) holds_config: bool,
}

/// Real paths, each with all that lies in it.
#[derive(Debug)]
pub(super) struct AllowList {
    pub(super) read: Vec<PathBuf>,
    pub(super) write: Vec<PathBuf>,
    /// A folder whose names may be seen even if not all of its files may.
    pub(super) list: Option<PathBuf>,
    /// Writable folders that may have yet to be made.
    pub(super) folders: Vec<PathBuf>,
}

#[derive(Clone, Default)]
struct Fences {
    /// Neither these nor anything in them.
    sealed: Vec<PathBuf>,
    /// Not these, though a part of one may be asked for by name.
    closed: Vec<PathBuf>,
}

impl Layout {
    /// Computed from the disk as it is now, so each call gets its own.
    pub(super) fn allow_list(&self) -> AllowList {
        let mut fences = Fences { sealed: guarded(&self.secrets), closed: guarded(&self.closed) };
        let mut read_only = self.program_fences();
        let mut read: Vec<_> = SYSTEM.iter().map(PathBuf::from).chain(self.read.clone()).collect();
        let mut write = self.write.clone();
        let mut folders = Vec::new();

        if self.privacy == Privacy::Shared {
            let in_any_case = entries(&self.workspace).into_iter().filter(|it| self.is_memory(it));
            fences.sealed.extend(guarded(&in_any_case.collect::<Vec<_>>()));
            fences.closed.push(self.workspace.clone());
            read_only.push(self.workspace.clone());
        } else {
            if self.holds_config {
                read.extend(entries(&self.workspace).into_iter().filter(|it| is_markdown(it)));
            } else {
                folders.push(self.workspace.clone());
            }
            folders.extend([MEMORY_FOLDER, WORK_FOLDER].map(|name| self.as_saved(name)));
            write.extend(folders.iter().cloned().chain([self.as_saved(MEMORY_FILE)]));
        }

        read.extend(write.iter().cloned());
        let mut read = self.allowed(&read, &fences);
        fences.sealed.extend(read_only);
        let mut write = self.allowed(&write, &fences);
        folders.retain(|folder| write.contains(folder));
        for list in [&mut read, &mut write, &mut folders] {
            list.push(self.scratch.clone());
        }
        let list = (self.privacy == Privacy::Private).then(|| self.workspace.clone());
        AllowList { read, write, list, folders }
    }

    /// The folder that the shell starts in.
    pub(super) fn working_folder(&self) -> &Path {
        match self.privacy {
            Privacy::Private => &self.workspace,
            Privacy::Shared => &self.scratch,
        }
    }

    /// The real path that a model means by `path`. A shared session works in its scratch folder,
    /// but by the names of skills and workspace files it means those.
    pub(super) fn locate(&self, path: &Path, allowed: &AllowList) -> Option<PathBuf> {
        let path = match path.strip_prefix("~") {
            Ok(rest) => &std::env::home_dir()?.join(rest),
            Err(_) => path.strip_prefix(".").unwrap_or(path),
        };
        let mut in_workspace = self.workspace.join(path);
        if self.is_memory(&in_workspace) {
            let mut names = in_workspace.strip_prefix(&self.workspace).ok()?.iter();
            let mut saved = self.as_saved(names.next()?.to_str()?);
            saved.extend(names);
            in_workspace = saved;
        } else if !resolve(&in_workspace).is_some_and(|real| covers(&allowed.read, &real)) {
            return resolve(&self.working_folder().join(path));
        }
        resolve(&in_workspace)
    }

    fn is_memory(&self, path: &Path) -> bool {
        let within = |name| may_be_within(path, &self.workspace.join(name));
        within(MEMORY_FILE) || within(MEMORY_FOLDER)
    }

    /// An entry of the workspace, in the letter case that it was saved in.
    fn as_saved(&self, name: &str) -> PathBuf {
        let asked = self.workspace.join(name);
        if asked.exists() {
            return asked;
        }
        let mut saved = entries(&self.workspace).into_iter();
        saved.find(|entry| may_be_within(entry, &asked)).unwrap_or(asked)
    }

    /// A program loads what lies around it, so in the workspace its whole top folder is protected.
    fn program_fences(&self) -> Vec<PathBuf> {
        let top_folder = |program: &Path| {
            Some(self.workspace.join(program.strip_prefix(&self.workspace).ok()?.iter().next()?))
        };
        guarded(&self.programs).into_iter().map(|it| top_folder(&it).unwrap_or(it)).collect()
    }

    fn allowed(&self, wanted: &[PathBuf], fences: &Fences) -> Vec<PathBuf> {
        // A tool could have made any link in a writable place, so none there may lead out of it.
        let writable: Vec<_> =
            self.write.iter().chain([&self.workspace]).filter_map(|it| resolve(it)).collect();
        let leads_out = |link: &Path, real: &Path| {
            writable.iter().any(|place| link.starts_with(place))
                && !writable.iter().any(|place| real.starts_with(place))
        };
        let mut allowed = Vec::new();
        for path in wanted {
            if let Some(real) = resolve(path)
                && !links_along(path).any(|link| leads_out(&link, &real))
            {
                fences.carve(real, &mut allowed);
            }
        }
        allowed.sort();
        allowed.dedup_by(|later, earlier| later.starts_with(earlier));
        allowed
    }
}

impl Fences {
    /// Adds as much of `path` as holds nothing fenced.
    fn carve(&self, path: PathBuf, allowed: &mut Vec<PathBuf>) {
        let is_inside = |fence: &PathBuf| may_be_within(&path, fence);
        let holds = |fence: &PathBuf| may_be_within(fence, &path);
        if self.sealed.iter().any(is_inside)
            || self.closed.iter().any(|fence| is_inside(fence) && holds(fence))
        {
            return;
        }
        if !self.sealed.iter().chain(&self.closed).any(holds) {
            return allowed.push(path);
        }
        for entry in entries(&path).into_iter().filter(|entry| !entry.is_symlink()) {
            self.carve(entry, allowed);
        }
    }
}

pub(super) fn covers(allowed: &[PathBuf], real: &Path) -> bool {
    allowed.iter().any(|root| real.starts_with(root))
}

/// Each path's target and the links on the way to it, since replacing one would change the target.
fn guarded(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().flat_map(|path| links_along(path).chain(resolve(path))).collect()
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) && path.is_file()
}
