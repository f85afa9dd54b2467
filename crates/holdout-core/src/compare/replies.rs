//! Chooses the scripted reply to each tool call. A call that gets no reply fails its case.

use std::collections::BTreeMap;

use holdout_protocol::runtime::Runtime;
use holdout_protocol::tools::{ReplyChooser, ToolScript};

use super::call_arguments::Matcher;
use super::call_index::CallIndex;

/// Makes the function that gives each call of one case the first unused reply that fits it.
pub fn choose_reply(script: &ToolScript, runtime: Runtime) -> ReplyChooser {
    let matcher = Matcher::new(script.tolerance, runtime);
    let mut tools = BTreeMap::new();
    for (name, tool) in &script.tools {
        let replies = tool.replies.iter();
        let wanted = replies.map(|reply| matcher.wanted(reply.arguments.as_ref()));
        let index = CallIndex::new(wanted.collect(), &matcher);
        let uses_left: Vec<_> = tool.replies.iter().map(|reply| reply.times).collect();
        tools.insert(name.clone(), (index, uses_left));
    }
    Box::new(move |call| {
        let (index, uses_left) = tools.get_mut(&call.tool)?;
        let position = index.first_fit(&matcher.observed(call.arguments.as_ref()), &matcher)?;
        uses_left[position] -= 1;
        if uses_left[position] == 0 {
            index.set_present(position, false);
        }
        Some(position)
    })
}
