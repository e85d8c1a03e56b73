//! Reads a listing to its end, or fails.
//!
//! The SDK's paginators stop without an error when a token repeats, and follow any other for ever.

/// Sends `request` for each page, and gives a `CloudResult` of all that `items` yields for them.
///
/// `set` is the request's setter for the token, and `next` the page's field that has it. `items`
/// yields `CloudResult`s of our own types, as the SDK's are too large to keep for a whole scope.
/// `read by` gives an interceptor in place of `WholeXml`, which must also refuse an answer that is
/// not whole. The builders share no trait, hence the macro.
macro_rules! list {
    ($action:expr, $request:expr, $set:ident($next:ident), |$page:ident| $items:expr) => {
        list!($action, $request, $set($next), read by $crate::xml::WholeXml, |$page| $items)
    };
    ($action:expr, $request:expr, $set:ident($next:ident), read by $reader:expr, |$page:ident| $items:expr) => {
        async {
            let (request, mut paging) = ($request, driftless_reconcile::Paging::default());
            let (mut all, mut token) = (Vec::new(), None);
            loop {
                let call = request.clone().$set(token).customize().interceptor($reader);
                let $page = $crate::error::During::during(call.send().await, $action)?;
                token = $page.$next.clone().filter(|token| !token.is_empty());
                for item in $items {
                    let item: driftless_reconcile::CloudResult<_> = item;
                    all.push(item?);
                }
                match &token {
                    Some(token) => paging.follow($action, token)?,
                    None => return driftless_reconcile::CloudResult::Ok(all),
                }
            }
        }
        .await
    };
}

pub(crate) use list;
