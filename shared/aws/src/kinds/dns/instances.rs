//! Lists instances. The SDK sends the request, and `description` reads the answer.
//!
//! An instance has some 300 fields, and a name depends on a dozen. Building the SDK's types for them
//! all would take most of a sweep's time.

use std::sync::{Arc, Mutex, PoisonError};

use aws_sdk_ec2::{
    config::{ConfigBag, Intercept, RuntimeComponents},
    error::ErrorMetadata,
    operation::describe_instances::{DescribeInstancesError, DescribeInstancesOutput},
    types::Filter,
};
use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        interceptors::context::{BeforeDeserializationInterceptorContextRef, Error, Output},
        orchestrator::{HttpResponse, OrchestratorError},
        ser_de::{DeserializeResponse, SharedResponseDeserializer},
    },
};
use driftless_dns::model::Instance;
use driftless_reconcile::CloudResult;

use super::description::Answer;
use crate::listing::list;

const PAGE_SIZE: i32 = 1000;

pub(super) async fn describe(
    ec2: &aws_sdk_ec2::Client,
    filter: Option<Filter>,
) -> CloudResult<Vec<Instance>> {
    let request = ec2.describe_instances().set_filters(filter.map(|filter| vec![filter]));
    let (request, reader) = (request.max_results(PAGE_SIZE), PageReader::default());
    list!("DescribeInstances", request, set_next_token(next_token), read by reader.clone(), |page| {
        reader.replace(Vec::new()).into_iter().map(Ok)
    })
}

/// Takes the place of the SDK's reader. It keeps a page's instances, and gives the SDK the token.
#[derive(Debug, Clone, Default)]
struct PageReader(Arc<Mutex<Vec<Instance>>>);

impl PageReader {
    fn replace(&self, instances: Vec<Instance>) -> Vec<Instance> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), instances)
    }
}

impl Intercept for PageReader {
    fn name(&self) -> &'static str {
        "PageReader"
    }

    fn read_before_deserialization(
        &self,
        _: &BeforeDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        config.interceptor_state().store_put(SharedResponseDeserializer::new(self.clone()));
        Ok(())
    }
}

impl DeserializeResponse for PageReader {
    fn deserialize_nonstreaming_with_config(
        &self,
        response: &HttpResponse,
        _: &ConfigBag,
    ) -> Result<Output, OrchestratorError<Error>> {
        let error = match Answer::read(response.body().bytes().unwrap_or_default()) {
            Ok(Answer::Page { instances, next_token }) if response.status().is_success() => {
                let output = DescribeInstancesOutput::builder().set_next_token(next_token);
                self.replace(instances);
                return Ok(Output::erase(output.build()));
            }
            Ok(Answer::Refusal { code, message }) => DescribeInstancesError::generic(
                ErrorMetadata::builder().code(code).message(message).build(),
            ),
            Ok(Answer::Page { .. }) => {
                DescribeInstancesError::unhandled("a page with an error's status")
            }
            Err(why) => DescribeInstancesError::unhandled(why),
        };
        Err(OrchestratorError::operation(Error::erase(error)))
    }
}
