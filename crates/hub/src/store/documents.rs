//! Small records of many kinds, each a numbered piece of JSON.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, parse_or_log};

const INSERT: &str = "INSERT INTO documents (kind, owner, json) VALUES (?, ?, ?)";

pub trait Document: Serialize + DeserializeOwned + Send + 'static {
    const KIND: &str;
}

impl Store {
    /// Returns its number. `owner` is what it can be looked up by.
    pub fn insert<D: Document>(
        &self,
        owner: &str,
        document: &D,
    ) -> impl Future<Output = Result<i64>> + use<D> {
        let row = row_of(owner, document);
        self.run(|database| {
            database.execute(INSERT, row)?;
            Ok(database.last_insert_rowid())
        })
    }

    /// Returns whether it was still there.
    pub async fn replace<D: Document>(&self, number: i64, document: &D) -> Result<bool> {
        let row = (number, D::KIND, serde_json::to_string(document)?);
        self.run(move |database| {
            Ok(database
                .execute("UPDATE documents SET json = ?3 WHERE number = ?1 AND kind = ?2", row)?
                > 0)
        })
        .await
    }

    /// Returns whether it was still there.
    pub async fn remove(&self, number: i64) -> Result<bool> {
        self.run(move |database| {
            Ok(database.execute("DELETE FROM documents WHERE number = ?", [number])? > 0)
        })
        .await
    }

    pub async fn document<D: Document>(&self, number: i64) -> Result<Option<D>> {
        Ok(self
            .select("number = ?2".into(), number.into(), 1)
            .await?
            .pop()
            .map(|(_, document)| document))
    }

    /// Returns the newest documents of one owner, or of all owners, oldest first.
    pub async fn documents<D: Document>(
        &self,
        owner: Option<&str>,
        limit: u32,
    ) -> Result<Vec<(i64, D)>> {
        self.documents_where(owner, "TRUE", limit).await
    }

    /// Does the same for the documents whose JSON meets an SQL condition.
    pub async fn documents_where<D: Document>(
        &self,
        owner: Option<&str>,
        condition: &'static str,
        limit: u32,
    ) -> Result<Vec<(i64, D)>> {
        let whose = if owner.is_some() { "owner = ?2" } else { "?2 IS NULL" };
        self.select(format!("{whose} AND {condition}"), owner.map(String::from).into(), limit).await
    }

    async fn select<D: Document>(
        &self,
        condition: String,
        value: rusqlite::types::Value,
        limit: u32,
    ) -> Result<Vec<(i64, D)>> {
        let sql = format!(
            "SELECT number, json FROM documents WHERE kind = ?1 AND json_valid(json) AND {condition}
             ORDER BY number DESC LIMIT ?3"
        );
        self.run(move |database| {
            let mut query = database.prepare_cached(&sql)?;
            let rows = query.query_map(params![D::KIND, value, limit], |row| row.try_into())?;
            let rows: Vec<(i64, String)> = rows.collect::<Result<_, _>>()?;
            let parse =
                |(number, json): (i64, String)| Some((number, parse_or_log(D::KIND, &json)?));
            Ok(rows.into_iter().rev().filter_map(parse).collect())
        })
        .await
    }

    /// Stores a document that nobody waits for, even if the disk has no room until later.
    pub fn append<D: Document>(&self, owner: &str, document: &D) {
        let row = row_of(owner, document);
        self.write(move |database| database.execute(INSERT, row.clone()));
    }

    /// Deletes the documents in which this field has this text.
    pub fn remove_those_with<D: Document>(&self, field: &'static str, text: String) {
        let sql = "DELETE FROM documents WHERE kind = ? AND json_valid(json) AND json ->> ? = ?";
        self.write(move |database| database.execute(sql, params![D::KIND, field, text]));
    }

    /// Deletes all but the newest of an owner's documents whose JSON meets an SQL condition.
    pub fn keep_newest<D: Document>(&self, owner: &str, condition: &'static str, count: u32) {
        let sql = format!(
            "DELETE FROM documents WHERE number IN (
                SELECT number FROM documents WHERE kind = ?1 AND owner = ?2 AND {condition}
                ORDER BY number DESC LIMIT -1 OFFSET ?3)"
        );
        let owner = owner.to_owned();
        self.write(move |database| database.execute(&sql, params![D::KIND, owner, count]));
    }
}

fn row_of<D: Document>(owner: &str, document: &D) -> [String; 3] {
    [D::KIND.into(), owner.into(), serde_json::to_string(document).unwrap_or_default()]
}
