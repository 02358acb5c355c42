//! Short names for files, and the packages that they belong to.

use std::collections::HashMap;

use super::File;
use crate::text::file_name;

/// The path within the standard library, if the file is one of Taipan's.
pub fn library_path(path: &str) -> Option<String> {
    let frozen = path.strip_prefix("<frozen ").and_then(|rest| rest.strip_suffix('>'));
    let embedded = || Some(path.strip_prefix(taipan_library::ROOT)?.strip_prefix('/')?.to_owned());
    frozen.map(|module| module.replace('.', "/") + ".py").or_else(embedded)
}

/// The name is the path from the nearest of `roots`, which are the folders of `sys.path`.
pub fn name_and_package(path: &str, roots: &[String]) -> (String, String) {
    let within = |root: &String| path.strip_prefix(root.trim_end_matches('/'))?.strip_prefix('/');
    let installed = path.rsplit_once("/site-packages/").map(|(_, rest)| rest);
    let nearest = roots.iter().filter_map(within).chain(installed).min_by_key(|rest| rest.len());
    let name = library_path(path).unwrap_or_else(|| nearest.unwrap_or(file_name(path)).to_owned());
    let package = name.split('/').next().unwrap_or_default().trim_end_matches(".py").to_owned();
    (name, package)
}

/// Files with one name get as many of their folders as tell them apart, or else numbers.
pub fn make_unique(files: &mut [File]) {
    let mut namesakes = HashMap::<String, Vec<usize>>::new();
    for (index, file) in files.iter().enumerate() {
        namesakes.entry(file.name.clone()).or_default().push(index);
    }
    for (name, indexes) in namesakes.iter().filter(|(_, indexes)| indexes.len() > 1) {
        let paths = || indexes.iter().map(|index| &*files[*index].path);
        let first = &files[indexes[0]].path;
        let tells_apart =
            |folders: &usize| paths().any(|it| ending(it, *folders) != ending(first, *folders));
        let depths = name.matches('/').count()
            ..=paths().map(|it| it.matches('/').count()).max().unwrap_or(0);
        if let Some(folders) = depths.into_iter().find(tells_apart) {
            for file in indexes {
                files[*file].name = ending(&files[*file].path, folders).to_owned();
            }
        }
    }
    let mut seen = HashMap::<String, usize>::new();
    for file in files {
        // Another profile's numbers may be among the names.
        while let count @ 2.. =
            *seen.entry(file.name.clone()).and_modify(|it| *it += 1).or_insert(1)
        {
            file.name = format!("{} #{count}", file.name);
        }
    }
}

fn ending(path: &str, folders: usize) -> &str {
    path.rmatch_indices('/').nth(folders).map_or(path, |(slash, _)| &path[slash + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_start_at_the_nearest_root_and_are_unique() {
        let roots = ["/app".to_owned(), "/app/vendor/".to_owned()];
        let paths = [
            "/app/shop/models.py",
            "/app/vendor/six.py",
            "/x/site-packages/django/db/utils.py",
            "<frozen importlib._bootstrap>",
            "/one/src/tool.py",
            "/two/src/tool.py",
            "<string>",
            "<string>",
        ];
        let mut files = paths.map(|path| {
            let (name, package) = name_and_package(path, &roots);
            File { path: path.into(), name, package, ..File::default() }
        });
        make_unique(&mut files);
        let expected = [
            "shop shop/models.py",
            "six six.py",
            "django django/db/utils.py",
            "importlib importlib/_bootstrap.py",
            "tool one/src/tool.py",
            "tool two/src/tool.py",
            "<string> <string>",
            "<string> <string> #2",
        ];
        assert_eq!(files.map(|file| format!("{} {}", file.package, file.name)), expected);
    }
}
