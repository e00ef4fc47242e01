//! The report as one HTML file that needs nothing else. All that comes from the job is data, which `page.js` shows.

use serde_json::{Value, json};
use spvray_interp::Finding;
use spvray_interp::vary::Freedom;

use super::Report;
use crate::judge::Verdict;

impl Report {
    pub fn page(&self) -> String {
        let reference = &self.comparison.reference;
        let finding = |finding: &Finding| {
            let place = finding.at.as_ref().map_or(String::new(), |at| format!(", at {at}"));
            format!("{}: {}{place}", finding.kind.name(), finding.message)
        };
        let mut data = json!(self.summary());
        data["job"] = json!(self.job);
        data["conclusion"] = json!(self.conclusion());
        data["findings"] = self.findings().iter().map(finding).collect();
        data["verdictNames"] = json!(Verdict::NAMES);
        data["freedomNames"] = json!(Freedom::ALL.map(Freedom::name));
        data["launchSizes"] =
            (0..).zip(self.job().dispatches()).map(|(it, _)| json!(reference.launch_size(it))).collect();
        for (index, (resource, sheet)) in self.sheets().enumerate() {
            let object = &mut data["resources"][index];
            object["picture"] = json!(self.picture(resource, sheet));
            // JavaScript would round 64-bit integers.
            for element in object["worst"].as_array_mut().into_iter().flatten() {
                for key in ["reference", "value"] {
                    let numbers = element[key].as_array_mut().into_iter().flatten();
                    numbers.filter(|it| it.is_number()).for_each(|number| *number = Value::String(number.to_string()));
                }
            }
        }
        // Without a `<`, nothing can end the element that holds the data. It goes in last, so it is never searched.
        include_str!("page.html")
            .replace("/* style */", include_str!("page.css"))
            .replace("/* script */", include_str!("page.js"))
            .replace("/* data */", &data.to_string().replace('<', "\\u003c"))
    }
}
