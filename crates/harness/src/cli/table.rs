//! What differs between programs and never changes. Their behaviour is in [`super::Cli`].

use std::time::Duration;

use janus_protocol::{Need, Size, Token};

pub struct Table {
    pub name: &'static str,
    /// It is given these tokens too.
    pub other_tokens: &'static [Token],
    /// This token of Janus's signs it in.
    pub token: Option<Token>,
    /// Whether its token is billed by use, so that it must not displace a subscription.
    pub has_metered_token: bool,
    pub install_command: Option<&'static str>,
    /// Plain variables that a wake must set as the launch had them.
    pub settings_variables: &'static [&'static str],
    /// Variables that sign it in. Only their names are ever stored.
    pub credential_variables: &'static [&'static str],
    /// Variables that move its files. An isolated workspace has them in their usual place in its
    /// own home.
    pub folder_variables: &'static [&'static str],
    /// Variables that it sets for the programs it runs.
    pub markers: &'static [&'static str],
    /// The paths of its settings in a project, with spaces between them. A clone gets those
    /// that git does not track.
    pub project_files: &'static str,
    /// Where in the home it keeps its conversations.
    pub records: &'static [&'static str],
    /// Patterns as in `.gitignore`, with spaces between them, for what it keeps in that home for
    /// itself: its settings, state, conversations and sign-in. A rescue passes over these.
    pub own_files: &'static str,
    /// Patterns for what it keeps for itself in a temporary folder.
    pub temporary_files: &'static str,
    /// It exits if it finds its record locked as it starts, and a reader locks that for a moment.
    pub starts_with_record_alone: bool,
    /// It tells the model by itself that a conversation has come to another folder.
    pub tells_of_new_folder: bool,
    /// Its terminal is never made narrower than this.
    pub min_columns: u16,
    pub is_shell: bool,
    /// Whether `look` can read the input box.
    pub has_input_box: bool,
    pub drops_early_keys: bool,
    pub late_conversation: LateConversation,
    /// How long it must look idle after starting before it can be believed.
    pub start_settle: Duration,
    /// How long the input must stand still for Enter to count as a key of its own.
    pub enter_gap: Duration,
    /// It may take this long to echo a key.
    pub echo_grace: Duration,
    /// In the middle of a turn, this key submits a message without cutting the turn short.
    pub queue_key: &'static str,
    /// These keys, one after the other, end a turn.
    pub interrupt_keys: &'static [&'static str],
    pub restores: Restored,
    /// It runs a pasted text that starts with `!` as a shell command.
    pub runs_pasted_commands: bool,
    pub command_list: CommandList,
    pub unknown_command: UnknownCommand,
    /// Its list shows the second of these names when the first is typed.
    pub aliases: &'static [(&'static str, &'static str)],
    /// On the last choice of a question, this key lets a person type an answer of their own.
    pub own_answer_key: &'static str,
    /// An answer of one's own makes it skip the next question, and this key goes back to that.
    pub previous_question_key: Option<&'static str>,
    /// Several questions end on a page whose first choice is this, and only confirms the answers.
    pub answers_confirmation: Option<&'static str>,
    /// For these kinds of dialog, its record is looked at for what they are about.
    pub recorded_requests: &'static [Need],
}

/// When it takes input before it has opened its conversation, and may lose that input as it does.
/// It names the conversation once that is open.
#[derive(Clone, Copy)]
pub enum LateConversation {
    Never,
    OnResume,
    Always,
}

/// What comes back into its input box when a turn is interrupted.
#[derive(Clone, Copy, PartialEq)]
pub enum Restored {
    Nothing,
    /// This is the turn's own prompt, unless the CLI has queued others.
    Prompt,
    /// These are the messages that it had queued for after the turn.
    Queue,
}

/// How it lists its own commands while one is typed.
#[derive(Clone, Copy)]
pub enum CommandList {
    WithSlashes,
    BelowInput,
    /// A pasted command opens no list, so Enter takes it as it is.
    NotWhenPasted,
}

/// What it does with a text whose first word looks like a command, and is none of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum UnknownCommand {
    GoesToModel,
    /// After a leading space, the word is only text.
    FailsUnlessIndented,
    Fails,
}

impl Table {
    /// This is what most agent CLIs are like.
    pub(super) const AGENT: Self = Self {
        name: "",
        other_tokens: &[Token::Github],
        token: None,
        has_metered_token: false,
        install_command: None,
        settings_variables: &[],
        credential_variables: &[],
        folder_variables: &[],
        markers: &[],
        project_files: "",
        records: &[],
        own_files: "",
        temporary_files: "",
        starts_with_record_alone: false,
        tells_of_new_folder: false,
        min_columns: 0,
        is_shell: false,
        has_input_box: true,
        drops_early_keys: false,
        late_conversation: LateConversation::Never,
        start_settle: Duration::ZERO,
        enter_gap: Duration::from_millis(150),
        // Most of them draw their whole screen anew for each key.
        echo_grace: Duration::from_millis(200),
        queue_key: "\r",
        interrupt_keys: &["Esc"],
        restores: Restored::Nothing,
        runs_pasted_commands: true,
        command_list: CommandList::WithSlashes,
        unknown_command: UnknownCommand::FailsUnlessIndented,
        aliases: &[],
        own_answer_key: "",
        previous_question_key: None,
        answers_confirmation: None,
        recorded_requests: &[],
    };

    /// A program that Janus does not know may want any token.
    pub(super) const PLAIN: Self = Self {
        other_tokens: &Token::ALL,
        has_input_box: false,
        echo_grace: Duration::ZERO,
        interrupt_keys: &["C-c"],
        ..Self::AGENT
    };

    /// Returns the size that it gets in a window of this size.
    pub fn size_in(&self, window: Size) -> Size {
        // On a smaller screen the box does not fit, and would seem to be covered by a dialog.
        let (columns, rows) = if self.has_input_box { (30, 12) } else { (0, 0) };
        Size::new(window.columns().max(columns).max(self.min_columns), window.rows().max(rows))
    }

    pub fn wants(&self, token: Token) -> bool {
        self.token == Some(token) || self.other_tokens.contains(&token)
    }
}
