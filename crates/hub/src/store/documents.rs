//! Small records of many kinds, each a numbered piece of JSON.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;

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
        let row = (D::KIND, owner.to_owned(), serde_json::to_string(document).unwrap_or_default());
        self.run(|database| {
            database.execute("INSERT INTO documents (kind, owner, json) VALUES (?, ?, ?)", row)?;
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

    /// The newest of one owner, or of all, oldest first.
    pub async fn documents<D: Document>(
        &self,
        owner: Option<&str>,
        limit: u32,
    ) -> Result<Vec<(i64, D)>> {
        self.documents_where(owner, "TRUE", limit).await
    }

    /// The same, of those whose JSON meets an SQL condition.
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
        self.run(move |database| {
            let mut query = database.prepare_cached(&format!("SELECT number, json FROM documents WHERE kind = ?1 AND {condition} ORDER BY number DESC LIMIT ?3"))?;
            let rows = query.query_and_then(params![D::KIND, value, limit], |row| Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?)));
            let mut documents = rows?.collect::<Result<Vec<_>>>()?;
            documents.reverse();
            Ok(documents)
        })
        .await
    }

    pub fn keep_newest<D: Document>(&self, count: u32) {
        let sql = "DELETE FROM documents WHERE kind = ?1 AND number <= (SELECT number FROM documents WHERE kind = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)";
        self.write(move |database| database.execute(sql, params![D::KIND, count]));
    }
}
