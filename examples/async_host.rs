//! A script that awaits the host's services, one by one and side by side. Any executor will do.
//!
//! ```sh
//! cargo run -p taipan --example async_host
//! ```

use std::io::{self, Write};
use std::time::Duration;

use futures_timer::Delay;
use taipan::{Error, Function, Vm};

const SCRIPT: &str = r#"
from shop import gather, quote, suppliers

async def offer(supplier, item):
    try:
        return await quote(supplier, item), supplier
    except TimeoutError as error:
        print("skipped:", error)

names = await suppliers()
offers = await gather(*(offer(name, "bolt") for name in names))
price, supplier = min(filter(None, offers))
print(f"{supplier} is the cheapest of {len(names)}, at {price:.2f}")
"#;

async fn suppliers() -> Vec<&'static str> {
    Delay::new(Duration::from_millis(10)).await;
    vec!["acme", "borg", "cogs"]
}

async fn quote(supplier: String, item: String) -> Result<f64, Error> {
    Delay::new(Duration::from_millis(30)).await;
    match &*supplier {
        "acme" => Ok(0.35),
        "cogs" => Ok(0.29),
        _ => Err(Error::new("TimeoutError", format!("{supplier} gave no price for a {item}"))),
    }
}

async fn run(out: impl Write + Send + 'static) -> Result<(), Error> {
    let mut vm = Vm::builder().max_time(Duration::from_secs(30)).stdout(out).build()?;
    vm.module("shop")?
        .async_function("suppliers", suppliers)?
        .async_function("quote", quote)?
        .set("gather", Function::gather())?;
    vm.exec_async(SCRIPT).await
}

fn main() -> Result<(), Error> {
    futures_executor::block_on(run(io::stdout()))
}

#[test]
fn the_script_finds_the_best_offer_on_another_thread() {
    let output = taipan::Capture::new();
    let work = run(output.clone());
    std::thread::spawn(|| futures_executor::block_on(work)).join().unwrap().unwrap();
    assert_eq!(
        output.take(),
        "skipped: borg gave no price for a bolt\ncogs is the cheapest of 3, at 0.29\n"
    );
}
