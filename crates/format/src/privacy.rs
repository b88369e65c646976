//! Who may read what a store creates. A model holds its source's edges, so it must be no more open than they are.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// The default leaves access to the process's umask. Only Unix has any other: on Windows a new file
/// takes its folder's rules.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Privacy(Option<Ownership>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Ownership {
    mode: u32,
    user: u32,
    group: u32,
}

impl Privacy {
    /// A new file, for reading and writing.
    pub(crate) fn create_file(self, path: &Path) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, self.file_mode());
        let file = options.read(true).write(true).create_new(true).open(path)?;
        self.share_owner(path)?;
        Ok(file)
    }

    pub(crate) fn create_folder(self, path: &Path) -> io::Result<()> {
        let builder = &mut fs::DirBuilder::new();
        // Whoever may read the files may enter the folder.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(
            builder,
            self.file_mode() | (self.file_mode() & 0o444) >> 2,
        );
        builder.create(path)?;
        self.share_owner(path)
    }
}

#[cfg(unix)]
impl Privacy {
    /// No more open than the file at `path`, and with its owner where that is allowed, as SQLite makes its journals.
    pub fn like(path: &Path) -> io::Result<Self> {
        use std::os::unix::fs::MetadataExt;
        let found = fs::metadata(path)?;
        Ok(Self(Some(Ownership {
            mode: found.mode(),
            user: found.uid(),
            group: found.gid(),
        })))
    }

    fn file_mode(self) -> u32 {
        self.0
            .map_or(0o666, |ownership| ownership.mode & 0o666 | 0o600)
    }

    fn share_owner(self, path: &Path) -> io::Result<()> {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
        let Some(Ownership { user, group, .. }) = self.0 else {
            return Ok(());
        };
        // Only root may give a file away, and only a member may give it to a group.
        _ = lchown(path, Some(user), Some(group)).or_else(|_| lchown(path, None, Some(group)));
        let made = fs::symlink_metadata(path)?;
        // The members of any other group get no more than everybody does.
        let for_everybody = made.mode() & 0o007;
        let narrowed = made.mode() & (!0o070 | for_everybody << 3);
        if made.gid() != group && narrowed != made.mode() {
            fs::set_permissions(path, fs::Permissions::from_mode(narrowed))?;
        }
        Ok(())
    }
}

#[cfg(not(unix))]
impl Privacy {
    pub fn like(_: &Path) -> io::Result<Self> {
        Ok(Self(None))
    }

    fn share_owner(self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}
