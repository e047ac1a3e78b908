"""The simulated feed's topics, and the words that its titles are made of."""

LANGUAGES = ("en", "de")

# Topic: its subjects in each language.
_SUBJECTS = {
    "football": (
        "the cup final, the transfer window, penalty shoot-outs, the league table, young strikers, goalkeeper training",
        "das Pokalfinale, den Transfermarkt, das Elfmeterschießen, die Bundesliga, junge Stürmer, das Torwarttraining",
    ),
    "cooking": (
        "sourdough bread, vegetable curry, fresh pasta, winter soups, chocolate cake, quick dinner recipes",
        "Sauerteigbrot, Gemüsecurry, frische Pasta, Wintersuppen, Schokoladenkuchen, schnelle Rezepte",
    ),
    "space": (
        "the Mars rover, black holes, the Moon landing, space telescopes, reusable rockets, distant planets",
        "den Mars-Rover, Schwarze Löcher, die Mondlandung, Weltraumteleskope, neue Raketen, ferne Planeten",
    ),
    "money": (
        "index funds, interest rates, pension savings, the stock market, mortgage costs, income tax",
        "Indexfonds, die Zinsen, die Altersvorsorge, den Aktienmarkt, Baukredite, die Einkommensteuer",
    ),
    "travel": (
        "night trains, island holidays, cheap flights, city breaks, mountain hotels, backpacking routes",
        "Nachtzüge, den Inselurlaub, günstige Flüge, Städtereisen, Berghotels, Rucksackreisen",
    ),
    "health": (
        "better sleep, blood pressure, flu vaccines, back pain, heart disease, the immune system",
        "besseren Schlaf, den Blutdruck, die Grippeimpfung, Rückenschmerzen, Herzkrankheiten, das Immunsystem",
    ),
    "software": (
        "Python programming, database design, open source code, cloud servers, software testing, compilers",
        "Python-Programmierung, Datenbanken, quelloffenen Code, Cloud-Server, Softwaretests, Compiler",
    ),
    "music": (
        "jazz albums, the opera season, guitar solos, rock festivals, piano concerts, vinyl records",
        "Jazzalben, die Opernsaison, Gitarrensoli, Rockfestivals, Klavierkonzerte, Schallplatten",
    ),
    "politics": (
        "the general election, coalition talks, the new parliament, voting reform, party leaders, opinion polls",
        "die Parlamentswahl, Koalitionsgespräche, das neue Parlament, die Wahlreform, Parteichefs, Wahlumfragen",
    ),
    "gardening": (
        "growing tomatoes, pruning roses, garden compost, balcony herbs, fruit trees, spring flowers",
        "den Tomatenanbau, den Rosenschnitt, Gartenkompost, Balkonkräuter, Obstbäume, Frühlingsblumen",
    ),
    "film": (
        "the film festival, horror movies, animated films, film directors, cinema classics, the best actors",
        "das Filmfestival, Horrorfilme, Animationsfilme, Filmregisseure, Kinoklassiker, die besten Schauspieler",
    ),
    "climate": (
        "solar power, melting glaciers, carbon emissions, wind farms, heat waves, rising sea levels",
        "Solarstrom, schmelzende Gletscher, CO2-Emissionen, Windparks, Hitzewellen, den Meeresspiegel",
    ),
}
TOPICS = tuple(_SUBJECTS)
# [topic][language][subject]
SUBJECTS = tuple(tuple(tuple(listed.split(", ")) for listed in languages) for languages in _SUBJECTS.values())
SUBJECTS_A_TOPIC = 6

# [language][frame]
FRAMES = (
    (
        "What we learned about {subject} in {place}",
        "{number} questions about {subject}",
        "A closer look at {subject}, from {place}",
        "{number} myths about {subject}",
        "Why {place} is talking about {subject}",
        "{number} things to know about {subject}",
        "A letter from {place} on {subject}",
    ),
    (
        "Was wir in {place} über {subject} gelernt haben",
        "{number} Fragen rund um {subject}",
        "Ein Blick aus {place} auf {subject}",
        "{number} Irrtümer über {subject}",
        "Warum {place} über {subject} spricht",
        "{number} Fakten über {subject}",
        "Ein Brief aus {place} über {subject}",
    ),
)
PLACES = ("Berlin", "Dublin", "Oslo", "Madrid", "Toronto", "Sydney", "Hamburg", "Boston", "Porto", "Graz", "Leeds")
OCCUPATIONS = ("student", "engineer", "teacher", "nurse", "artist", "trader")
# [language][country]
COUNTRIES = (("GB", "US", "IE"), ("DE", "AT", "CH"))
