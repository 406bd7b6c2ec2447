//! Tells a file that was deleted from one whose disk is not there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// The folders that a file system is mounted on.
pub struct Mounts(HashSet<PathBuf>);

impl Mounts {
    /// `table` is the kernel's list of mounts, in the format of fstab.
    pub fn parse(table: &str) -> Self {
        let unescape = |path: &str| {
            path.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\").into()
        };
        let rows = table.lines().filter_map(|line| <[&str; 6]>::try_from(Vec::from_iter(line.split(' '))).ok());
        // An automounter's own entry stays while its disk is away.
        Self(rows.filter(|[_, _, kind, ..]| *kind != "autofs").map(|[_, folder, ..]| unescape(folder)).collect())
    }

    /// `path` has no links in it.
    pub fn holding<'a>(&self, path: &'a Path) -> &'a Path {
        path.ancestors().find(|folder| self.0.contains(*folder)).unwrap_or(Path::new("/"))
    }

    pub fn has(&self, folder: &Path) -> bool {
        folder == Path::new("/") || self.0.contains(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_on_the_deepest_mount_above_it() {
        let mounts = Mounts::parse("a / ext4 rw 0 0\nb /media/My\\040Disk vfat rw 0 0\nc /net autofs rw 0 0\n");
        assert_eq!(mounts.holding(Path::new("/media/My Disk/a/b.txt")), Path::new("/media/My Disk"));
        assert_eq!(mounts.holding(Path::new("/media/My Disk 2/b.txt")), Path::new("/"));
        assert!(mounts.has(Path::new("/media/My Disk")) && !mounts.has(Path::new("/net")));
    }
}
