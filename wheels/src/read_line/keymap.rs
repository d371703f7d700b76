//! What each sequence of keys is bound to.

use super::command::Command;
use super::{ReadLineOptions, inputrc};
use crate::terminal::Key;
use std::collections::{HashMap, HashSet};

/// One of the tables of keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keymap {
    /// For Emacs mode.
    Emacs,
    /// For vi mode, while text is typed.
    ViInsert,
    /// For vi mode, after Escape.
    ViCommand,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Binding {
    Command(Command),
    Macro(Vec<Key>),
    /// The program's own.
    Function(String),
}

pub(super) struct Bindings {
    maps: [Map; 3],
    functions: HashSet<String>,
    /// An inputrc is read before the program has added its functions.
    wishes: Vec<(Keymap, Vec<Key>, String)>,
}

#[derive(Default)]
struct Map {
    bound: HashMap<Vec<Key>, Binding>,
    prefixes: HashSet<Vec<Key>>,
}

impl Default for Bindings {
    fn default() -> Self {
        let mut bindings = Self { maps: Default::default(), functions: [].into(), wishes: vec![] };
        let common = include_str!("keys/common.inputrc");
        let all =
            ["emacs", "vi-insert", "vi-command"].map(|it| format!("set keymap {it}\n{common}"));
        let text = all.concat() + include_str!("keys/modes.inputrc");
        let skipped = inputrc::apply(&text, "", &mut bindings, &mut ReadLineOptions::default());
        debug_assert_eq!(skipped, []);
        bindings
    }
}

impl Bindings {
    pub(super) fn get(&self, keymap: Keymap, keys: &[Key]) -> Option<&Binding> {
        self.maps[keymap as usize].bound.get(keys)
    }

    /// Whether a longer sequence starts with `keys`.
    pub(super) fn continues(&self, keymap: Keymap, keys: &[Key]) -> bool {
        self.maps[keymap as usize].prefixes.contains(keys)
    }

    pub(super) fn bind(&mut self, keymap: Keymap, keys: Vec<Key>, binding: Binding) {
        self.wishes.retain(|(map, wished, _)| (*map, wished) != (keymap, &keys));
        let map = &mut self.maps[keymap as usize];
        map.prefixes.extend((1..keys.len()).map(|len| keys[..len].to_vec()));
        map.bound.insert(keys, binding);
    }

    pub(super) fn named(&self, name: &str) -> Option<Binding> {
        let function = self.functions.get(name).cloned().map(Binding::Function);
        function.or_else(|| Command::named(name).map(Binding::Command))
    }

    /// Binds `keys` if a function of that name is ever added.
    pub(super) fn wish(&mut self, keymap: Keymap, keys: Vec<Key>, name: &str) {
        self.wishes.push((keymap, keys, name.into()));
    }

    pub(super) fn add_function(&mut self, name: &str) {
        self.functions.insert(name.into());
        let granted: Vec<_> = self.wishes.extract_if(.., |(.., wished)| wished == name).collect();
        for (keymap, keys, name) in granted {
            self.bind(keymap, keys, Binding::Function(name));
        }
    }
}
