//! Puts conversations into a parcel.

use std::path::Path;

use anyhow::{Result, ensure};
use janus_harness::conversation::{self, Piece};
use janus_harness::is_conversation_id;
use janus_protocol::Environment;
use janus_protocol::link::Carried;
use tokio::task::block_in_place;

use super::wire::{Area, Writer, encode};

/// Where a sender's conversations are.
pub enum Records<'a> {
    /// They are in this home, which is a workspace's own.
    InHome(&'a Path),
    /// They are wherever this environment, and each conversation's variables, say.
    OfUser(Environment),
}

/// `arrived` holds those that came in a parcel, and that no program has opened since.
pub async fn send(
    writer: &mut Writer,
    all: &[Carried],
    records: &Records<'_>,
    arrived: Option<&Path>,
) -> Result<()> {
    for carried in all {
        for Piece { name, content } in block_in_place(|| pieces(carried, records, arrived))? {
            let path = encode(&Path::new(&carried.new_id).join(name));
            writer.private_file(Area::Conversations, path, &content).await?;
        }
    }
    Ok(())
}

fn pieces(carried: &Carried, records: &Records, arrived: Option<&Path>) -> Result<Vec<Piece>> {
    let Carried { program, id, new_id, has_messages, variables } = carried;
    ensure!(is_conversation_id(id), "{id:?} is not the id of a conversation.");
    let (cli, mut environment) = (janus_harness::for_program(program), Environment::default());
    match records {
        Records::InHome(home) => environment.set("HOME", home),
        Records::OfUser(users) => {
            environment.overlay(users);
            environment.overlay(variables);
        }
    }
    let waiting = arrived.map(|folder| folder.join(id)).filter(|folder| folder.exists());
    let mut pieces = match (waiting, cli.find_record(id, &environment)) {
        (Some(folder), _) => conversation::read_all(&folder, [folder.clone()])?,
        (None, Some(record)) if janus_harness::has_messages(cli, id, &environment)? => {
            cli.export(&record, id, &environment)?
        }
        _ => Vec::new(),
    };
    ensure!(
        !pieces.is_empty() || !has_messages,
        "The conversation {id} cannot be found where {} keeps it.",
        cli.name()
    );
    if id != new_id {
        conversation::rename(cli, &mut pieces, id, new_id);
    }
    Ok(pieces)
}
