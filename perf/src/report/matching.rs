//! Finds the functions of one profile in another, though lines have moved and files were renamed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::profile::Profile;

/// A name that more files have says nothing about which is which.
const MOST_NAMESAKES: usize = 16;

/// A file of the later profile, or one past those for a file that is gone, and a function's name.
pub type Key<'a> = (usize, &'a str);

/// A key for each function of both profiles, which is the same for those that correspond.
pub fn keys<'a>([before, after]: [&'a Profile; 2]) -> [Vec<Key<'a>>; 2] {
    let files = pair_files(before, after);
    let file = |old: usize| files[old].unwrap_or(after.files.len() + old);
    let mut old: Vec<Key<'a>> =
        before.functions.iter().map(|it| (file(it.file), &*it.name)).collect();
    let new: Vec<Key<'a>> = after.functions.iter().map(|it| (it.file, &*it.name)).collect();

    // A function has moved if it is the only one of its name to have gone, and the only one to come.
    let [old_set, new_set] = [&old, &new].map(|keys| BTreeSet::from_iter(keys.iter().copied()));
    let mut strays = HashMap::<&str, [Vec<usize>; 2]>::new();
    for key @ (file, name) in
        old_set.symmetric_difference(&new_set).filter(|(_, it)| !it.starts_with('<'))
    {
        strays.entry(name).or_default()[usize::from(new_set.contains(key))].push(*file);
    }
    for (file, name) in &mut old {
        if let Some([gone, come]) = strays.get(name)
            && let ([gone], [come]) = (&gone[..], &come[..])
            && gone == file
        {
            *file = *come;
        }
    }
    [old, new]
}

/// What each file holds: the names of its functions, and its own name and text.
fn features(profile: &Profile) -> Vec<BTreeSet<&str>> {
    let own = profile
        .files
        .iter()
        .map(|it| BTreeSet::from_iter([&*it.name].into_iter().chain(it.source.as_deref())));
    let mut features: Vec<_> = own.collect();
    for function in profile.functions.iter().filter(|it| !it.name.starts_with('<')) {
        features[function.file].insert(&function.name);
    }
    features
}

/// For each earlier file, the later one that it has become.
fn pair_files(before: &Profile, after: &Profile) -> Vec<Option<usize>> {
    let (mut pairs, mut is_taken) =
        (vec![None; before.files.len()], vec![false; after.files.len()]);
    let mut pair = |old: usize, new: usize| {
        if pairs[old].is_none() && !std::mem::replace(&mut is_taken[new], true) {
            pairs[old] = Some(new);
        }
    };
    let named: HashMap<&str, usize> =
        after.files.iter().zip(0..).map(|(it, index)| (&*it.name, index)).collect();
    for (old, file) in before.files.iter().enumerate() {
        named.get(&*file.name).into_iter().for_each(|new| pair(old, *new));
    }

    let [old_features, new_features] = [before, after].map(features);
    let mut holders = HashMap::<&str, Vec<usize>>::new();
    for (new, features) in new_features.iter().enumerate() {
        features.iter().for_each(|feature| holders.entry(feature).or_default().push(new));
    }
    let mut shared = BTreeMap::<(usize, usize), usize>::new();
    for (old, features) in old_features.iter().enumerate() {
        let holders = features
            .iter()
            .filter_map(|it| holders.get(it))
            .filter(|it| it.len() <= MOST_NAMESAKES);
        holders.flatten().for_each(|new| *shared.entry((old, *new)).or_default() += 1);
    }
    // Two of a file's features are its name and its text, which may both have changed.
    let is_alike = |((old, new), count): &((usize, usize), usize)| {
        2 * count + 2 >= old_features[*old].len().min(new_features[*new].len())
    };
    let mut alike: Vec<_> = shared.into_iter().filter(is_alike).collect();
    alike.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    alike.into_iter().for_each(|((old, new), _)| pair(old, new));

    let script = |profile: &Profile| {
        let name = crate::text::file_name(profile.command.first()?);
        profile.files.iter().position(|file| crate::text::file_name(&file.path) == name)
    };
    script(before).zip(script(after)).into_iter().for_each(|(old, new)| pair(old, new));
    pairs
}
