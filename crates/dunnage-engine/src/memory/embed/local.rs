//! An embedding model that runs in this process.

use std::error::Error;
use std::sync::Arc;

use rten::{Model, Value};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use super::Vector;
use crate::config::Config;
use crate::hub;
use crate::memory::off_thread;

pub(super) const MODEL: &str = "Xenova/all-MiniLM-L6-v2";
const WEIGHTS: &str = "onnx/model_quantized.onnx";
const TOKENIZER: &str = "tokenizer.json";

/// The model was trained on no more.
const MOST_TOKENS: usize = 256;

type Fault = Box<dyn Error + Send + Sync>;

pub(super) struct Local {
    model: Model,
    tokenizer: Tokenizer,
}

impl Local {
    /// Downloads the model if it is not there yet.
    pub(super) async fn load(config: &Config) -> Result<Arc<Self>, Fault> {
        let weights = hub::fetch(config, MODEL, WEIGHTS, &[]).await?.join(WEIGHTS);
        let tokenizer = hub::fetch(config, MODEL, TOKENIZER, &[]).await?.join(TOKENIZER);
        off_thread(move || {
            let model = Model::load_file(&weights)
                .map_err(|error| format!("cannot load {}: {error}", weights.display()))?;
            Ok(Arc::new(Self { model, tokenizer: tokenizers::from_file(tokenizer)? }))
        })
        .await
    }

    /// Texts run one at a time: in a batch, this quantised model lets each affect the others.
    pub(super) fn embed(&self, text: &str) -> Result<Vector, Fault> {
        if !is_in_latin_script(text) {
            return Ok(Vector::default());
        }
        let mut truncation = TruncationParams::default();
        truncation.max_length = MOST_TOKENS;
        let mut options = EncodeOptions::default();
        (options.padding, options.truncation) = (Override::Off, Override::With(truncation));
        let encoded = self.tokenizer.encode(text, &options).wait()?;
        let ids: Vec<i32> =
            encoded.iter().flat_map(|part| part.ids()).map(|id| id.cast_signed()).collect();
        let length = ids.len();
        let input = |name, values: Vec<i32>| -> Result<_, Fault> {
            Ok((self.model.node_id(name)?, Value::from_shape([1, length], values)?.into()))
        };
        let inputs = vec![
            input("input_ids", ids)?,
            input("attention_mask", vec![1; length])?,
            input("token_type_ids", vec![0; length])?,
        ];
        let [states] =
            self.model.run_n(inputs, [self.model.node_id("last_hidden_state")?], None)?;
        let ([_, _, width], states) = states.into_shape_vec::<f32, 3>()?;
        let sum = |dimension| states.iter().skip(dimension).step_by(width).sum();
        Ok(Vector::new(&(0..width).map(sum).collect::<Vec<f32>>()))
    }
}

/// The model knows English, and finds any two texts in another script alike.
fn is_in_latin_script(text: &str) -> bool {
    let bytes =
        |test: fn(&char) -> bool| text.chars().filter(test).map(char::len_utf8).sum::<usize>();
    2 * bytes(char::is_ascii_alphabetic) > bytes(|c| c.is_alphabetic())
}
