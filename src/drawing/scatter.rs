//! A scatter plot as SVG, whose size does not grow with the number of points.

use walkvec_engine::memory::Buffer;

use std::collections::BTreeMap;
use std::fmt::Write;

use svg::node::element::{Circle, Group, Path, Rectangle, Text, Title};
use svg::{Document, Node};

/// Points are named, and their edges drawn, up to these counts.
pub const MAX_NAMED: usize = 100;
pub const MAX_WITH_EDGES: usize = 300;
pub const MAX_DRAWN_EDGES: usize = 3000;
/// Above this many points, the picture is a grid of cells, each in its commonest colour.
const MAX_CIRCLES: usize = 1500;
const CELL: f32 = 4.0;

/// Left, top, width and height of the plotting area.
const AREA: [f32; 4] = [20.0, 60.0, 660.0, 520.0];
const PADDING: f32 = 36.0;
const SIZE: (u32, u32) = (900, 600);
const NAME_SIZE: f32 = 11.0;

/// Tableau 10, without its grey; then the greys of the other classes and of no class.
const COLOURS: [&str; 11] = [
    "#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#b07aa1", "#76b7b2", "#edc948", "#ff9da7",
    "#9c755f", "#8c8c8c", "#d4d4d4",
];
const OTHER: usize = 9;
const UNLABELLED: usize = 10;

pub struct Scatter {
    pub title: String,
    pub points: Buffer<[f32; 2]>,
    pub classes: Buffer<Option<u32>>,
    pub class_names: Vec<String>,
    /// One for each point, or none.
    pub names: Vec<String>,
    pub edges: Vec<[usize; 2]>,
}

/// At most `most` characters, none of which XML forbids. The `svg` crate escapes the rest.
fn printable(text: &str, most: usize) -> String {
    let letters = text.chars().map(|letter| {
        if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') {
            '\u{fffd}'
        } else {
            letter
        }
    });
    if text.chars().count() > most {
        letters.take(most - 1).chain(['…']).collect()
    } else {
        letters.collect()
    }
}

fn text(content: String, [x, y]: [f32; 2], size: f32) -> Text {
    Text::new(content)
        .set("x", x.round())
        .set("y", y.round())
        .set("font-size", size)
}

fn circle([x, y]: [f32; 2], radius: f32, colour: usize) -> Circle {
    Circle::new()
        .set("cx", format!("{x:.1}"))
        .set("cy", format!("{y:.1}"))
        .set("r", radius)
        .set("fill", COLOURS[colour])
}

impl Scatter {
    pub fn to_svg(&self) -> String {
        let places = self.places();
        let (colours, legend) = self.colours();
        let mut document = Document::new()
            .set("viewBox", (0, 0, SIZE.0, SIZE.1))
            .set("width", SIZE.0)
            .set("height", SIZE.1)
            .set("font-family", "Helvetica, Arial, sans-serif")
            .set("fill", "#222")
            .add(
                Rectangle::new()
                    .set("width", SIZE.0)
                    .set("height", SIZE.1)
                    .set("fill", "white"),
            )
            .add(text(printable(&self.title, 80), [AREA[0], 28.0], 17.0).set("font-weight", "bold"))
            .add(
                text(
                    format!(
                        "{} keys on the first two principal components",
                        places.len()
                    ),
                    [AREA[0], 47.0],
                    12.0,
                )
                .set("fill", "#666"),
            )
            .add(
                Rectangle::new()
                    .set("x", AREA[0])
                    .set("y", AREA[1])
                    .set("width", AREA[2])
                    .set("height", AREA[3])
                    .set("fill", "none")
                    .set("stroke", "#ddd"),
            );

        if !self.edges.is_empty() {
            let line = |&[a, b]: &[usize; 2]| {
                format!(
                    "M{:.1} {:.1}L{:.1} {:.1}",
                    places[a][0], places[a][1], places[b][0], places[b][1]
                )
            };
            document.append(
                Path::new()
                    .set("d", self.edges.iter().map(line).collect::<String>())
                    .set("fill", "none")
                    .set("stroke", "#d0d0d0")
                    .set("stroke-width", 0.8),
            );
        }
        let radius = if self.names.is_empty() { 3.0 } else { 6.0 };
        document.append(if places.len() <= MAX_CIRCLES {
            self.circles(&places, &colours, radius)
        } else {
            cells(&places, &colours)
        });
        document.append(self.name_tags(&places, radius));
        for (line, (colour, entry)) in legend.into_iter().enumerate() {
            let x = AREA[0] + AREA[2] + 22.0;
            let y = AREA[1] + 12.0 + 22.0 * line as f32;
            document.append(circle([x, y], 6.0, colour));
            document.append(text(entry, [x + 13.0, y + 4.0], 12.0));
        }
        document.to_string()
    }

    /// The points on the page. Both axes have one scale, so that distances are true.
    fn places(&self) -> Vec<[f32; 2]> {
        let bounds = [0, 1].map(|axis| {
            self.points
                .iter()
                .fold([f32::MAX, f32::MIN], |[low, high], point| {
                    [low.min(point[axis]), high.max(point[axis])]
                })
        });
        let fit = |axis: usize| {
            (AREA[2 + axis] - 2.0 * PADDING) / (bounds[axis][1] - bounds[axis][0]).max(1e-30)
        };
        let scales = [1.0, -1.0].map(|direction| direction * fit(0).min(fit(1)));
        self.points
            .iter()
            .map(|point| {
                [0, 1].map(|axis| {
                    AREA[axis]
                        + AREA[2 + axis] / 2.0
                        + (point[axis] - bounds[axis][0].midpoint(bounds[axis][1])) * scales[axis]
                })
            })
            .collect()
    }

    /// Each point's colour, and the legend. The largest classes get the colours.
    fn colours(&self) -> (Vec<usize>, Vec<(usize, String)>) {
        let mut sizes = vec![0usize; self.class_names.len()];
        self.classes
            .iter()
            .flatten()
            .for_each(|&class| sizes[class as usize] += 1);
        let mut shown: Vec<usize> = (0..sizes.len()).filter(|&class| sizes[class] > 0).collect();
        shown.sort_by_key(|&class| std::cmp::Reverse(sizes[class]));
        shown.truncate(OTHER);
        shown.sort_unstable();
        let colours: Vec<usize> = self
            .classes
            .iter()
            .map(|class| {
                class.map_or(UNLABELLED, |class| {
                    shown.binary_search(&(class as usize)).unwrap_or(OTHER)
                })
            })
            .collect();
        let entries = shown
            .iter()
            .map(|&class| printable(&self.class_names[class], 20))
            .enumerate()
            .chain([(OTHER, "others".into()), (UNLABELLED, "unlabelled".into())]);
        let counted = entries.map(|(colour, name)| {
            (
                colour,
                name,
                colours.iter().filter(|&&other| other == colour).count(),
            )
        });
        let legend = counted
            .filter(|entry| entry.2 > 0)
            .map(|(colour, name, count)| (colour, format!("{name} ({count})")))
            .collect();
        (colours, legend)
    }

    fn circles(&self, places: &[[f32; 2]], colours: &[usize], radius: f32) -> Group {
        let mut group = Group::new()
            .set("stroke", "white")
            .set("stroke-width", radius / 6.0)
            .set("fill-opacity", 0.9);
        // The greys go underneath.
        let mut order: Vec<usize> = (0..places.len()).collect();
        order.sort_by_key(|&at| colours[at] < OTHER);
        for at in order {
            let tooltip = self
                .names
                .get(at)
                .map(|name| Title::new(printable(name, 200)));
            group.append(
                tooltip
                    .into_iter()
                    .fold(circle(places[at], radius, colours[at]), Circle::add),
            );
        }
        group
    }

    /// Puts each name where it covers the least of the points and the names before it, as near to
    /// its point as that allows. One that had to move away gets a line to its point.
    fn name_tags(&self, places: &[[f32; 2]], radius: f32) -> Group {
        const DIRECTIONS: [[f32; 2]; 8] = [
            [1.0, 0.0],
            [-1.0, 0.0],
            [0.0, -1.0],
            [0.0, 1.0],
            [0.7, -0.7],
            [-0.7, -0.7],
            [0.7, 0.7],
            [-0.7, 0.7],
        ];
        // A box is its centre and half its size.
        let overlap = |a: &[[f32; 2]; 2], b: &[[f32; 2]; 2]| {
            [0, 1]
                .map(|axis| (a[1][axis] + b[1][axis] - (a[0][axis] - b[0][axis]).abs()).max(0.0))
                .iter()
                .product::<f32>()
        };
        let mut taken: Vec<_> = places
            .iter()
            .take(self.names.len())
            .map(|&place| [place, [radius; 2]])
            .collect();
        let mut group = Group::new().set("text-anchor", "middle");
        let mut leaders = String::new();
        for (name, place) in self.names.iter().zip(places) {
            let name = printable(name, 18);
            let half = [
                0.29 * NAME_SIZE * name.chars().count() as f32 + 1.0,
                0.5 * NAME_SIZE,
            ];
            let spots = [1.0, 12.0, 24.0, 38.0]
                .into_iter()
                .flat_map(|gap| DIRECTIONS.map(|direction| (gap, direction)))
                .map(|(gap, direction)| {
                    let free = |axis: usize| {
                        place[axis]
                            + direction[axis] * (radius + gap)
                            + direction[axis].round() * half[axis]
                    };
                    let spot = [
                        [0, 1].map(|axis| {
                            free(axis).clamp(
                                AREA[axis] + half[axis],
                                AREA[axis] + AREA[2 + axis] - half[axis],
                            )
                        }),
                        half,
                    ];
                    (
                        taken.iter().map(|other| overlap(&spot, other)).sum::<f32>() + gap / 4.0,
                        spot,
                        gap,
                        direction,
                    )
                });
            let (_, spot, gap, direction) = spots
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .expect("there are spots");
            if gap > 1.0 {
                _ = write!(
                    leaders,
                    "M{:.1} {:.1}l{:.1} {:.1}",
                    place[0] + direction[0] * radius,
                    place[1] + direction[1] * radius,
                    direction[0] * gap,
                    direction[1] * gap
                );
            }
            group.append(text(
                name,
                [spot[0][0], spot[0][1] + 0.35 * NAME_SIZE],
                NAME_SIZE,
            ));
            taken.push(spot);
        }
        if leaders.is_empty() {
            group
        } else {
            group.add(
                Path::new()
                    .set("d", leaders)
                    .set("stroke", "#555")
                    .set("stroke-width", 0.5),
            )
        }
    }
}

/// One path of dots for each colour.
fn cells(places: &[[f32; 2]], colours: &[usize]) -> Group {
    let mut counts: BTreeMap<[u16; 2], [u32; COLOURS.len()]> = BTreeMap::new();
    places.iter().zip(colours).for_each(|(place, &colour)| {
        counts
            .entry(place.map(|at| ((at / CELL).round() * CELL) as u16))
            .or_default()[colour] += 1
    });
    let mut paths = [const { String::new() }; COLOURS.len()];
    for ([x, y], counts) in counts {
        // A few labelled points among many must still show.
        let commonest = (0..COLOURS.len())
            .filter(|&colour| counts[colour] > 0)
            .max_by_key(|&colour| (colour != UNLABELLED, counts[colour]));
        _ = write!(paths[commonest.expect("a cell has a point")], "M{x} {y}h0");
    }
    let group = Group::new()
        .set("stroke-width", CELL)
        .set("stroke-linecap", "round");
    paths
        .into_iter()
        .zip(COLOURS)
        .filter(|(path, _)| !path.is_empty())
        .fold(group, |group, (path, colour)| {
            group.add(Path::new().set("d", path).set("stroke", colour))
        })
}
