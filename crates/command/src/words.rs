//! The words of one command that have not been read yet.

use std::collections::VecDeque;

use crate::help::usage_of;

pub struct Words<'a> {
    command: &'a str,
    rest: VecDeque<&'a str>,
}

impl<'a> Words<'a> {
    pub fn new(command: &'a str, rest: &'a [String]) -> Self {
        Self { command, rest: rest.iter().map(String::as_str).collect() }
    }

    pub fn usage(&self) -> String {
        usage_of(self.command)
    }

    pub fn unexpected(&self, word: &str) -> String {
        if word == "--hub" {
            return format!("--hub comes first: janus --hub <address> {} …", self.command);
        }
        format!("Unexpected {word:?}.\n{}", self.usage())
    }

    pub fn next(&mut self) -> Option<&'a str> {
        self.rest.pop_front()
    }

    pub fn next_is(&mut self, keyword: &str) -> bool {
        let found = self.rest.front().is_some_and(|word| word.eq_ignore_ascii_case(keyword));
        found && self.next().is_some()
    }

    pub fn next_if(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        self.rest.front().filter(|word| is_wanted(word))?;
        self.next()
    }

    pub fn operand(&mut self) -> Result<&'a str, String> {
        match self.next() {
            Some(word) if word.starts_with('-') => Err(self.unexpected(word)),
            word => word.ok_or_else(|| self.usage()),
        }
    }

    pub fn label(&mut self) -> Result<String, String> {
        self.operand().map(String::from)
    }

    pub fn optional_label(&mut self) -> Result<Option<String>, String> {
        (!self.rest.is_empty()).then(|| self.label()).transpose()
    }

    /// All that is left, which must be something.
    pub fn rest(&mut self) -> Result<Vec<String>, String> {
        if self.rest.is_empty() {
            return Err(self.usage());
        }
        Ok(self.rest.drain(..).map(String::from).collect())
    }

    /// Takes a flag from wherever it stands.
    pub fn flag(&mut self, name: &str) -> bool {
        let before = self.rest.len();
        self.rest.retain(|word| *word != name);
        self.rest.len() < before
    }

    /// Takes `name value` or `--name=value` from wherever it stands.
    pub fn value(&mut self, name: &str) -> Result<Option<&'a str>, String> {
        for index in 0..self.rest.len() {
            let word = self.rest[index];
            if word.eq_ignore_ascii_case(name) {
                self.rest.remove(index);
                return self.rest.remove(index).map(Some).ok_or_else(|| self.usage());
            } else if let Some(value) =
                word.strip_prefix(name).and_then(|rest| rest.strip_prefix('='))
            {
                self.rest.remove(index);
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// Takes `keyword` and all that follows it. The word after `--arg` is never the keyword.
    pub fn split_off(&mut self, keyword: &str) -> Option<Vec<&'a str>> {
        let index = (0..self.rest.len()).find(|&index| {
            let is_argument = index > 0 && self.rest[index - 1] == "--arg";
            self.rest[index].eq_ignore_ascii_case(keyword) && !is_argument
        })?;
        Some(self.rest.drain(index..).skip(1).collect())
    }

    pub fn end(&mut self) -> Result<(), String> {
        self.next().map_or(Ok(()), |word| Err(self.unexpected(word)))
    }
}
