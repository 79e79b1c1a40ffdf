//! A stored conversation's earlier requests, fitted again. No report is ever stored.

use dunnage_core::report::Report;
use dunnage_core::request::Role;
use jiff::Timestamp;

use super::Agent;
use crate::config::Alias;
use crate::error::Error;

impl Agent {
    /// A report for the request behind each of the `most` latest replies, oldest first, from the stored
    /// epochs and today's files. `otherwise` stands in for an alias that the config no longer has.
    pub async fn replay(
        &self,
        most: usize,
        otherwise: &Alias,
    ) -> Result<Vec<(Timestamp, Report)>, Error> {
        let Some(conversation) = &self.conversation else { return Ok(Vec::new()) };
        let stored = self.engine.store().messages(conversation, 0).await?;
        let mut replies = stored.iter().filter(|said| said.content.role == Role::Assistant).count();
        let mut past = Self::unstored(&self.engine, self.session.clone());
        past.conversation = Some(conversation.clone());

        let mut reports = Vec::new();
        for said in stored {
            if said.content.role == Role::Assistant {
                replies -= 1;
                if replies < most {
                    let alias = self.engine.config().alias(Some(&said.alias)).unwrap_or(otherwise);
                    // What no longer fits, under a window that has since shrunk, has no report.
                    let preview = past.preview(alias, None).await.ok();
                    reports.extend(preview.map(|preview| (said.time, preview.report)));
                }
            }
            past.history.push(said.content.into());
        }
        Ok(reports)
    }
}
