//! From keys to what they are bound to.

use super::super::command::Command;
use super::super::keymap::{Binding, Keymap};
use super::super::{EditMode, notation};
use super::{Awaited, Editor, Effect, Step, Stroke, or_bell};
use crate::terminal::Key;
use std::mem::take;

impl Editor {
    pub(super) fn press(&mut self, key: Key) -> Step {
        let key = match self.line.awaited {
            Some(Awaited::Meta) => {
                self.line.awaited = None;
                notation::with_meta(key)
            }
            Some(awaited @ Awaited::Literal) => return self.answer(awaited, key),
            Some(awaited) if key.text().is_some() => return self.answer(awaited, key),
            Some(_) => {
                self.abandon();
                key
            }
            None => key,
        };
        self.line.keys.push(key);
        if self.bindings.continues(self.keymap(), &self.line.keys) {
            return Ok(());
        }
        self.settle_keys()
    }

    /// What the most keys from the start of the sequence stand for, and how many they are.
    pub(super) fn longest_binding(&self) -> Option<(usize, Binding)> {
        let (keys, keymap) = (&self.line.keys, self.keymap());
        let bound = |len| Some((len, self.bindings.get(keymap, &keys[..len])?.clone()));
        (1..=keys.len()).rev().find_map(bound).or_else(|| {
            keys.first()?.text().filter(|_| keymap != Keymap::ViCommand)?;
            Some((1, Binding::Command(Command::SelfInsert)))
        })
    }

    pub(super) fn settle_keys(&mut self) -> Step {
        let (found, keys) = (self.longest_binding(), take(&mut self.line.keys));
        let Some((len, binding)) = found else { return self.unbound(&keys) };
        self.replay(keys[len..].iter().copied().map(Stroke::Key));
        match binding {
            Binding::Command(command) => self.act(command, keys[len - 1]),
            Binding::Macro(_) if self.macros_left == 0 => {
                self.replayed.clear();
                Err(Effect::Bell)
            }
            Binding::Macro(keys) => {
                self.macros_left -= 1;
                self.replay(keys.into_iter().map(Stroke::Key));
                Ok(())
            }
            Binding::Function(_) if self.line.is_hidden => Err(Effect::Bell),
            Binding::Function(name) => {
                self.start_afresh();
                Err(Effect::Call(name))
            }
        }
    }

    fn unbound(&mut self, keys: &[Key]) -> Step {
        let last = keys[keys.len() - 1];
        // A quick Escape and the key after it arrive as one.
        if let (EditMode::Vi, Some(apart)) = (self.options.mode, notation::without_meta(last)) {
            self.replay(apart.into_iter().map(Stroke::Key));
            return Ok(());
        }
        self.abandon();
        let plain = notation::without_meta(last).map_or(last, |[_, plain]| plain);
        or_bell(self.command_for(plain) == Some(Command::Interrupt))?;
        self.act(Command::Interrupt, plain)
    }
}
